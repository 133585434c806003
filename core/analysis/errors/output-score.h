/* The error of a whole model's outputs on samples. */
#pragma once

#include "core/engines/runner.h"

/* Runs @runner and the unfused @reference on each of @samples.
 * @sqnr_db: (out): of the worst output; see profile.h */
gboolean qs_score_outputs(QsRunner *runner, const QsModel *reference, QsSamples *samples,
                          double *sqnr_db, const QsJob *job, GError **error);
