#pragma once

#include "core/graph/model.h"
#include "core/passes/precision/precision.h"

/* Each returns: (transfer full) */

/* Applies @config with its calibration, if that is of this very model. */
QsTuned *qs_model_apply_config(const QsModel *model, const QsConfig *config, const QsJob *job,
                               GError **error);

/* The same without the work on weights: for all members of the result but its graph. */
QsTuned *qs_model_sketch_config(const QsModel *model, const QsConfig *config, GError **error);

/* The same for a graph that is to be run or written: made-up scales are QS_ERROR_UNCALIBRATED. */
QsTuned *qs_model_apply_calibrated(const QsModel *model, const QsConfig *config, const QsJob *job,
                                   GError **error);
