/* What is left of a model's outputs on samples, and which finding is to blame. */
#pragma once

#include "core/analysis/inspect/inspect.h"
#include "core/quantize/apply.h"

/* Sets the harm of those @findings whose repair shows it, and adds one if the model has lost its
 * signal and no other error explains that. @fused: what the target makes of @configured.
 * Fails only on cancellation: a model that cannot run keeps its findings as they are. */
gboolean qs_measure_harm(QsModel *model, const QsConfig *config, const QsConfigured *configured,
                         const QsGraph *fused, const QsInspectData *data, GPtrArray *findings,
                         const QsJob *job, GError **error);
