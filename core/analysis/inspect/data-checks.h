#pragma once

#include "core/analysis/inspect/inspect.h"

/* Runs the configured graph unfused, where FP16 is real and every tensor exists, and adds to
 * @findings the first FP16 overflow and each Concat that erases an input. Runs nothing if neither
 * can be. */
gboolean qs_check_on_data(const QsModel *model, const QsGraph *configured,
                          const QsInspectData *data, GPtrArray *findings, const QsJob *job,
                          GError **error);
