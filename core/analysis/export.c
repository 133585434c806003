#include "core/analysis/export.h"

#include "core/analysis/calibration/split.h"
#include "core/analysis/common/configured-model.h"
#include "core/analysis/errors/output-score.h"
#include "core/formats/onnx/onnx.h"
#include "core/runtime/plan.h"
#include "core/targets/forms/forms.h"
#include "core/targets/target.h"

#include <glib/gi18n-lib.h>
#include <math.h>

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
  return QS_FAIL(error, QS_ERROR_CONFIG,
                 _("There is no form “%s”; the forms are keep, qdq, operators and target"), text);
}

QsExportForm
qs_export_default_form(const QsConfig *config)
{
  return config->parsed_target.target->is_exportable ? QS_EXPORT_TARGET : QS_EXPORT_KEEP;
}

/* @configured: its graph is replaced, or changed */
static gboolean
convert(const QsModel *model, const QsTargetChoice *choice, QsExportForm form,
        QsConfigured *configured, const QsJob *job, GError **error)
{
  if (form == QS_EXPORT_OPERATORS)
    qs_graph_to_operator_form(configured->graph, choice);
  if (form == QS_EXPORT_QDQ && !qs_graph_to_qdq_form(configured->graph, error)) {
    g_prefix_error(error, _("Cannot convert “%s”. "), model->path);
    return FALSE;
  }
  if (form != QS_EXPORT_TARGET)
    return TRUE;
  if (!choice->target->is_exportable)
    return QS_FAIL(
        error, QS_ERROR_CONFIG,
        _("The graph of the target %s is not standard ONNX, so it cannot be exported; the "
          "form “operators” has its integer operators"),
        choice->target->name);

  QsGraph *graph =
      qs_target_apply(choice, configured->graph, qs_runtime_evaluate, NULL, job, error);
  if (!graph)
    return FALSE;
  qs_graph_free(configured->graph);
  configured->graph = graph;
  return TRUE;
}

/* @target: (nullable): NULL for a graph that the target has made already */
static gboolean
measure(const QsModel *model, const QsConfig *config, const QsConfigured *configured,
        const QsTargetChoice *target, const QsExportOptions *options, QsExportScore *score,
        const QsJob *job, GError **error)
{
  const QsModel *reference = config->reference_model;
  const QsCalibration *calibration =
      qs_configured_is_fitted(model->graph, configured) ? config->calibration : NULL;
  g_autoptr(QsRunner) runner =
      qs_runner_new(model, configured->graph, target, options->n_threads, job, error);
  g_autoptr(QsSamples) judges = runner
                                    ? qs_samples_dup_unseen(options->samples, calibration, 0,
                                                            &score->is_judged_on_seen, job, error)
                                    : NULL;
  double middle = reference ? 0.5 : 1;
  QsSubJob part;

  if (!judges ||
      !qs_score_outputs(runner, model, judges, &score->sqnr_db,
                        qs_sub_job_init(&part, job, 0, middle), error) ||
      (reference && !qs_score_outputs(runner, reference, judges, &score->reference_sqnr_db,
                                      qs_sub_job_init(&part, job, middle, 1), error)))
    return FALSE;
  score->n_samples = qs_samples_count(judges);
  return TRUE;
}

void
qs_export_score_free(QsExportScore *score)
{
  g_free(score->obstacle);
  g_free(score);
}

QsExportScore *
qs_export(const QsModel *model, const QsConfig *config, const QsExportOptions *options,
          const char *path, const QsJob *job, GError **error)
{
  g_autoptr(QsExportScore) score = g_new(QsExportScore, 1);
  g_autoptr(QsConfigured) configured = NULL;
  g_autoptr(GError) failure = NULL;
  const QsTargetChoice *target = &config->parsed_target;

  *score = (QsExportScore){.sqnr_db = NAN, .reference_sqnr_db = NAN};
  if (!(configured = qs_model_apply_calibrated(model, config, job, error)) ||
      !convert(model, target, options->form, configured, job, error))
    return NULL;

  /* The export may replace the file that the source's weights are read from, so it comes last. */
  if (options->samples &&
      !measure(model, config, configured, options->form == QS_EXPORT_TARGET ? NULL : target,
               options, score, job, &failure)) {
    /* A model that we cannot run can still be exported. */
    if (!g_error_matches(failure, QS_ERROR, QS_ERROR_UNSUPPORTED) &&
        !g_error_matches(failure, QS_ERROR, QS_ERROR_MODEL)) {
      g_propagate_error(error, g_steal_pointer(&failure));
      return NULL;
    }
    score->obstacle = g_strdup(failure->message);
  }
  return qs_onnx_write(model, configured->graph, path, job, error) ? g_steal_pointer(&score) : NULL;
}
