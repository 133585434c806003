/* Rounds the weights of layers to 4 bits, so that their errors cancel on the samples. */
#pragma once

#include "core/config/config.h"
#include "core/graph/model.h"
#include "core/samples/samples.h"

/* Does so for every layer, with the block sizes of @config, so that the result serves any later
 * choice of precisions. Returns: (transfer full): the calibration of @config with those weights */
QsCalibration *qs_fit_blocks(const QsModel *model, const QsConfig *config, QsSamples *samples,
                             const QsJob *job, GError **error);
