#include "core/analysis/calibrate.h"

#include "core/analysis/runner.h"
#include "core/analysis/tuned-model.h"
#include "core/passes/precision/constants.h"
#include "core/runtime/view.h"

#include <float.h>
#include <glib/gi18n-lib.h>

gboolean
qs_needs_calibration(const QsModel *model, const QsConfig *config)
{
  g_autoptr(QsTuned) tuned = qs_model_apply_config(model, config, NULL, NULL);

  return tuned && tuned->needs_calibration;
}

static gboolean
can_be_quantized(const QsValue *value)
{
  return value->type.dtype == QS_DTYPE_F32 || value->type.dtype == QS_DTYPE_F16;
}

static void
add_range(QsCalibration *calibration, const QsValue *value, float min, float max)
{
  if (min <= max)
    qs_calibration_add(calibration, value->name, CLAMP(min, -FLT_MAX, FLT_MAX),
                       CLAMP(max, -FLT_MAX, FLT_MAX));
}

static void
observe_range(const QsValue *value, const QsView *view, gpointer calibration)
{
  float min, max;

  if (!can_be_quantized(value))
    return;
  qs_view_range(view, &min, &max);
  add_range(calibration, value, min, max);
}

/* What the source computes from constants alone is folded, so no run shows it. */
static gboolean
add_folded_ranges(QsCalibration *calibration, const QsRunner *runner, GError **error)
{
  const QsGraph *source = runner->model->graph;

  for (guint i = 0; i < source->values->len; i++) {
    QsValue *value = qs_graph_value(runner->planned_graph, i);
    float min, max;

    if (!value->initializer || !can_be_quantized(value) ||
        qs_value_is_weight(qs_graph_value(source, i)))
      continue;
    if (!qs_measure_constant(value, &min, &max, error))
      return FALSE;
    add_range(calibration, value, min, max);
  }
  return TRUE;
}

QsCalibration *
qs_calibrate(const QsModel *model, QsSamples *samples, guint n_threads, const QsJob *job,
             GError **error)
{
  if (!qs_job_report(job, 0, _("Calibrating"), error))
    return NULL;

  g_autoptr(QsRunner) runner = qs_runner_new(model, model->graph, NULL, n_threads, job, error);
  g_autofree char *hash = runner ? qs_model_dup_hash(model, error) : NULL;
  if (!hash)
    return NULL;

  g_autoptr(QsCalibration) calibration = qs_calibration_new(hash, qs_samples_count(samples));
  QsRunHooks hooks = {observe_range, calibration};
  if (!qs_runner_run_samples(runner, samples, 0, &hooks, _("Calibrating"), job, error) ||
      !add_folded_ranges(calibration, runner, error))
    return NULL;
  return g_steal_pointer(&calibration);
}
