#pragma once

#include "core/graph/config.h"
#include "core/graph/model.h"

typedef enum {
  QS_EXPORT_KEEP,      /* the tuned graph */
  QS_EXPORT_QDQ,       /* with its integer operators as DQ → operator → Q */
  QS_EXPORT_OPERATORS, /* with its groups as QLinearConv and the like */
  QS_EXPORT_TARGET,    /* what the config's target makes of it, if that is standard ONNX */
} QsExportForm;

/* Takes "keep", "qdq", "operators" and "target". */
gboolean qs_export_form_parse(const char *text, QsExportForm *form, GError **error);

/* Writes the tuned graph as ONNX. Fails with QS_ERROR_UNCALIBRATED where qs_needs_calibration(). */
gboolean qs_export_as(const QsModel *model, const QsConfig *config, QsExportForm form,
                      const char *path, const QsJob *job, GError **error);

/* The same, as QS_EXPORT_TARGET where the target allows it, and else as QS_EXPORT_KEEP. */
gboolean qs_export(const QsModel *model, const QsConfig *config, const char *path, const QsJob *job,
                   GError **error);
