/* Which of the weights that can saturate are rescaled. */
#pragma once

#include "core/analysis/saturation.h"

/* Accepts rescaling in @config, whose @inspection this is: wherever it is offered, or with
 * QS_CURE_AUTO for as much of the work as costs little accuracy. Adds to @report.
 * @data: (nullable). Fails only on cancellation. */
gboolean qs_choose_rescaling(const QsInspection *inspection, QsConfig *config,
                             QsSaturationCure cure, const QsInspectData *data, QsCureReport *report,
                             const QsJob *job, GError **error);
