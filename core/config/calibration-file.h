/* A calibration as an .npz; docs/reference/quantizer.md lists its arrays. */
#pragma once

#include "core/config/calibration.h"
#include "core/formats/atomic-file.h"

/* @assumed: the options that it was made with, if the file is of version 1, which does not tell.
 * Returns: (transfer full) */
QsCalibration *qs_calibration_read(const char *path, const QsSampleOptions *assumed,
                                   GError **error);

/* Returns: (transfer full): the written file, for the caller to commit */
QsAtomicFile *qs_calibration_prepare(const QsCalibration *calibration, const char *path,
                                     GError **error);
