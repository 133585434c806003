#pragma once

#include "core/graph/config.h"
#include "core/graph/model.h"

/* Writes the tuned graph as standard ONNX. Fails with QS_ERROR_UNCALIBRATED where
 * qs_needs_calibration(). */
gboolean qs_export(const QsModel *model, const QsConfig *config, const char *path, const QsJob *job,
                   GError **error);
