#include "core/analysis/glance.h"

#include "core/analysis/common/imitation.h"
#include "core/analysis/common/timing.h"
#include "core/analysis/common/tuned-model.h"
#include "core/analysis/errors/reference.h"

#define MAX_TIMED_RUNS 25
#define TIMING_BUDGET_MS 150

struct QsGlancer {
  QsModel *model;
  guint n_threads;
  GPtrArray *feeds;
  GPtrArray *expected; /* of QsTensor */
  GPtrArray *runners;  /* the last edit's; their packed weights serve the next */
};

QsGlancer *
qs_glancer_new(QsModel *model, const QsProfileOptions *options, const QsJob *job, GError **error)
{
  const QsModel *reference = options->reference ? options->reference : model;
  g_autoptr(QsSamples) samples = options->samples ? qs_samples_ref(options->samples)
                                                  : qs_samples_new_random(model->graph, 1, error);
  g_autoptr(QsSampleReader) reader = samples ? qs_sample_reader_new(samples) : NULL;
  g_autoptr(GPtrArray) feeds = reader ? qs_sample_reader_next(reader, error) : NULL;
  g_autoptr(QsRunner) runner =
      feeds ? qs_runner_new(reference, reference->graph, NULL, options->n_threads, job, error)
            : NULL;
  GPtrArray *expected = runner ? qs_reference_compute(runner, model, feeds, job, error) : NULL;

  if (!expected)
    return NULL;

  QsGlancer *glancer = g_new(QsGlancer, 1);
  *glancer =
      (QsGlancer){qs_model_ref(model), options->n_threads, g_steal_pointer(&feeds), expected};
  return glancer;
}

void
qs_glancer_free(QsGlancer *glancer)
{
  g_clear_pointer(&glancer->runners, g_ptr_array_unref);
  g_ptr_array_unref(glancer->expected);
  g_ptr_array_unref(glancer->feeds);
  qs_model_unref(glancer->model);
  g_free(glancer);
}

static gboolean
measure_error(const QsGlancer *glancer, QsRunner *runner, QsGlance *glance, const QsJob *job,
              GError **error)
{
  if (!qs_runner_run(runner, glancer->feeds, NULL, job, error))
    return FALSE;

  g_autofree QsOutputError *errors = g_new0(QsOutputError, glancer->expected->len + 1);
  glance->uncompared = -1;
  for (guint i = 0; i < glancer->expected->len; i++) {
    const QsValue *output = g_ptr_array_index(runner->graph->outputs, i);
    const QsTensor *expected = g_ptr_array_index(glancer->expected, i);
    g_autoptr(QsTensor) actual = qs_plan_dup_output(runner->plan, i, error);
    if (!actual)
      return FALSE;
    /* A size that depends on the data may differ, which counts as no result. */
    if (actual->count != expected->count)
      errors[i] = (QsOutputError){{1, 1}, TRUE};
    else
      errors[i].compared = qs_add_output_error(actual, qs_output_meaning(output), expected,
                                               (QsEncoding){1, 0}, &errors[i].sums);
    if (!errors[i].compared && glance->uncompared < 0)
      glance->uncompared = (int)i;
  }
  glance->sqnr_db = qs_worst_sqnr(errors, glancer->expected->len);
  return TRUE;
}

static gboolean
measure_latency(const QsGlancer *glancer, QsRunner *runner, double *latency_ms, const QsJob *job,
                GError **error)
{
  double times[MAX_TIMED_RUNS], total_ms = 0;
  guint count = 0;

  if (!qs_runner_run(runner, glancer->feeds, NULL, job, error))
    return FALSE;
  while (count < MAX_TIMED_RUNS && total_ms < TIMING_BUDGET_MS) {
    double start = qs_now_ms();
    if (!qs_runner_run(runner, glancer->feeds, NULL, job, error))
      return FALSE;
    total_ms += times[count++] = qs_now_ms() - start;
  }
  *latency_ms = qs_summarize(times, count).median;
  return TRUE;
}

gboolean
qs_glancer_measure(QsGlancer *glancer, const QsConfig *config, QsGlance *glance, const QsJob *job,
                   GError **error)
{
  g_autoptr(GPtrArray) runners = g_ptr_array_new_with_free_func((GDestroyNotify)qs_runner_free);
  QsTargetChoice target;

  if (!qs_target_parse(config->target, &target, error))
    return FALSE;

  g_autoptr(QsTuned) tuned = qs_model_apply_calibrated(glancer->model, config, job, error);
  QsRunner *exact =
      tuned ? qs_runner_new(glancer->model, tuned->graph, &target, glancer->n_threads, job, error)
            : NULL;
  if (!exact)
    return FALSE;
  g_ptr_array_add(runners, exact);

  QsRunner *timed = qs_runner_dup_for_timing(exact, &target);
  g_ptr_array_add(runners, timed);
  if (!measure_error(glancer, exact, glance, job, error) ||
      !measure_latency(glancer, timed, &glance->latency_ms, job, error))
    return FALSE;
  g_clear_pointer(&glancer->runners, g_ptr_array_unref);
  glancer->runners = g_steal_pointer(&runners);
  return TRUE;
}
