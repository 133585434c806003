/* The weights that a calibration has rounded, in its file. */
#pragma once

#include "core/config/calibration.h"
#include "core/formats/npz-writer.h"

/* @arrays: of QsArray, those of the file at @path. It may have no such weights. */
gboolean qs_calibration_read_blocks(QsCalibration *calibration, const char *path,
                                    const GPtrArray *arrays, GError **error);
gboolean qs_calibration_write_blocks(const QsCalibration *calibration, QsNpzWriter *writer,
                                     GError **error);
