/* Tries each thing that the quantizer does unasked, on samples that had no say in it. */
#pragma once

#include "core/graph/model.h"
#include "core/samples/samples.h"

/* Fills in the rejects of @calibration, which has not seen @samples and is not yet shared.
 * @expected: for each sample, the model's outputs as real numbers; with none, nothing is proven.
 * Fails only when it is cancelled. */
gboolean qs_prove_auto_options(const QsModel *model, QsCalibration *calibration, QsSamples *samples,
                               const GPtrArray *expected, const QsJob *job, GError **error);
