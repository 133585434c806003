/* Calibrates a document when the user asks, or when its findings say that INT8 waits for it. */
#pragma once

#include "app/ui/model/files/sample-files.h"
#include "app/ui/model/results/results.h"
#include "core/project/actions.h"

typedef struct QsAutoCalibration QsAutoCalibration;

/* Returns: (transfer full) */
QsAutoCalibration *qs_auto_calibration_new(const QsContext *context, const QsSampleFiles *files,
                                           const QsResults *results);
void qs_auto_calibration_free(QsAutoCalibration *self);
void qs_auto_calibration_follow(QsAutoCalibration *self, guint changes);

/* An activity, which needs samples. */
void qs_auto_calibration_start(QsAutoCalibration *self, QsCalibrateFlags flags);
