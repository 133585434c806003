#pragma once

#include "core/graph/model.h"
#include "core/quantize/apply.h"

/* Whether @config has a calibration of this very model, from samples that were read as @config
 * would read them. @error is set only if the model's file cannot be read. */
gboolean qs_calibration_fits(const QsModel *model, const QsConfig *config, GError **error);
/* Why @config needs a calibration. Returns: (transfer full): a sentence */
char *qs_explain_missing_ranges(const QsModel *model, const QsConfig *config);
/* Whether a calibration shapes the numbers of @configured, so that its samples would flatter it. */
gboolean qs_configured_is_fitted(const QsGraph *source, const QsConfigured *configured);

/* Each returns: (transfer full) */

/* Applies @config with its calibration, if that fits. */
QsConfigured *qs_model_apply_config(const QsModel *model, const QsConfig *config, const QsJob *job,
                                    GError **error);

/* The same without the work on weights: for all members of the result but its graph. */
QsConfigured *qs_model_sketch_config(const QsModel *model, const QsConfig *config, GError **error);

/* The same for a graph that is to be run or written: made-up scales are QS_ERROR_UNCALIBRATED. */
QsConfigured *qs_model_apply_calibrated(const QsModel *model, const QsConfig *config,
                                        const QsJob *job, GError **error);
