#include "core/analysis/export.h"

#include "core/analysis/tuned-model.h"
#include "core/formats/onnx.h"

gboolean
qs_export(const QsModel *model, const QsConfig *config, const char *path, const QsJob *job,
          GError **error)
{
  g_autoptr(QsTuned) tuned = qs_model_apply_calibrated(model, config, job, error);

  return tuned && qs_onnx_write(model, tuned->graph, path, job, error);
}
