#include "core/analysis/export.h"

#include "core/analysis/common/tuned-model.h"
#include "core/formats/onnx.h"
#include "core/passes/forms/forms.h"
#include "core/passes/target.h"
#include "core/runtime/plan.h"

#include <glib/gi18n-lib.h>

gboolean
qs_export_form_parse(const char *text, QsExportForm *form, GError **error)
{
  static const char *const names[] = {
      [QS_EXPORT_KEEP] = "keep",
      [QS_EXPORT_QDQ] = "qdq",
      [QS_EXPORT_OPERATORS] = "operators",
      [QS_EXPORT_TARGET] = "target",
  };

  for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
    if (g_ascii_strcasecmp(text, names[i]) == 0) {
      *form = (QsExportForm)i;
      return TRUE;
    }
  }
  g_set_error(error, QS_ERROR, QS_ERROR_CONFIG,
              _("There is no form “%s”; the forms are keep, qdq, operators and target"), text);
  return FALSE;
}

static gboolean
write_target_graph(const QsModel *model, const QsConfig *config, const QsGraph *tuned,
                   const char *path, const QsJob *job, GError **error)
{
  QsTargetChoice choice;

  if (!qs_target_parse(config->target, &choice, error))
    return FALSE;
  if (!choice.target->keeps_qdq) {
    g_set_error(error, QS_ERROR, QS_ERROR_CONFIG,
                _("The graph of the target %s is not standard ONNX, so it cannot be exported; the "
                  "form “operators” has its integer operators"),
                choice.target->name);
    return FALSE;
  }

  g_autoptr(QsGraph) graph = qs_target_apply(&choice, tuned, qs_runtime_evaluate, NULL, job, error);
  return graph && qs_onnx_write(model, graph, path, job, error);
}

gboolean
qs_export_as(const QsModel *model, const QsConfig *config, QsExportForm form, const char *path,
             const QsJob *job, GError **error)
{
  g_autoptr(QsTuned) tuned = qs_model_apply_calibrated(model, config, job, error);

  if (!tuned)
    return FALSE;
  if (form == QS_EXPORT_TARGET)
    return write_target_graph(model, config, tuned->graph, path, job, error);
  if (form == QS_EXPORT_OPERATORS)
    qs_graph_to_operator_form(tuned->graph);
  if (form == QS_EXPORT_QDQ && !qs_graph_to_qdq_form(tuned->graph, error)) {
    g_prefix_error(error, _("Cannot convert “%s”. "), model->path);
    return FALSE;
  }
  return qs_onnx_write(model, tuned->graph, path, job, error);
}

gboolean
qs_export(const QsModel *model, const QsConfig *config, const char *path, const QsJob *job,
          GError **error)
{
  QsTargetChoice choice;

  return qs_target_parse(config->target, &choice, error) &&
         qs_export_as(model, config, choice.target->keeps_qdq ? QS_EXPORT_TARGET : QS_EXPORT_KEEP,
                      path, job, error);
}
