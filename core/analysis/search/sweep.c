#include "core/analysis/search/sweep.h"

#include "core/analysis/errors/reference.h"
#include "core/analysis/search/parallel-replay.h"
#include "core/metrics/evaluation.h"

typedef struct {
  const QsSweep *sweep;
  const GPtrArray *configs;
  GPtrArray *evaluations; /* for each config */
  QsSweepResult *results;
  QsSampleReader *reader;
  GPtrArray *next; /* (nullable): the first sample that is in no batch yet */
  guint n_done;    /* samples in earlier batches */
} Sweeping;

static gboolean
have_same_shapes(const GPtrArray *a, const GPtrArray *b)
{
  for (guint i = 0; i < a->len; i++)
    if (!qs_shape_equal(&((QsTensor *)a->pdata[i])->shape, &((QsTensor *)b->pdata[i])->shape))
      return FALSE;
  return TRUE;
}

static gboolean
report(const Sweeping *sweeping, double n_samples, const QsJob *job, GError **error)
{
  return qs_job_report(job, (sweeping->n_done + n_samples) / sweeping->sweep->n_samples,
                       sweeping->sweep->stage, error);
}

static gboolean
add_sample(Sweeping *sweeping, QsParallelReplay *lanes, GPtrArray *expected, const QsJob *job,
           GError **error)
{
  const QsSweep *sweep = sweeping->sweep;
  g_autoptr(GPtrArray) feeds = g_steal_pointer(&sweeping->next);
  g_autoptr(GPtrArray) outputs = qs_parallel_replay_add_sample(lanes, feeds, job, error);

  if (!outputs)
    return FALSE;
  qs_outputs_make_real(sweep->model->graph, outputs);

  GPtrArray *wanted = sweep->reference
                          ? qs_reference_compute(sweep->reference, sweep->model, feeds, job, error)
                          : g_ptr_array_ref(outputs);
  if (!wanted)
    return FALSE;
  g_ptr_array_add(expected, wanted);
  return qs_check_expected(sweep->model, wanted, sweep->samples,
                           sweeping->n_done + expected->len - 1, error) &&
         qs_evaluation_add(sweeping->evaluations->pdata[0], outputs, wanted, 0, error) &&
         (sweeping->n_done + expected->len == sweep->n_samples ||
          (sweeping->next = qs_sample_reader_next(sweeping->reader, error)));
}

/* Returns: (transfer full): timed, and ready to run */
static QsVariant *
make_variant(Sweeping *sweeping, guint index, const GPtrArray *feeds, const QsJob *job,
             GError **error)
{
  QsCostModel *cost_model = sweeping->sweep->cost_model;
  QsSweepResult *result = &sweeping->results[index];
  g_autoptr(QsVariant) variant =
      qs_variant_new(sweeping->sweep->model, sweeping->configs->pdata[index], feeds, job, error);

  if (!variant)
    return NULL;
  if (cost_model && sweeping->n_done == 0) {
    result->n_bytes = qs_variant_count_bytes(variant);
    if (!cost_model->time(cost_model, &variant, 1, &result->latency_ms, job, error))
      return NULL;
  }
  if (sweeping->sweep->allows_winograd)
    qs_graph_allow_winograd(variant->fixed);
  return g_steal_pointer(&variant);
}

static gboolean
run_variant(Sweeping *sweeping, guint index, QsParallelReplay *lanes, const GPtrArray *feeds,
            const GPtrArray *expected, const QsJob *job, GError **error)
{
  const QsModel *model = sweeping->sweep->model;
  g_autoptr(QsVariant) variant = make_variant(sweeping, index, feeds, job, error);
  g_autoptr(GPtrArray) results =
      variant ? qs_parallel_replay_run(lanes, variant->fixed, job, error) : NULL;

  for (guint i = 0; results && i < results->len; i++) {
    qs_outputs_make_real(model->graph, results->pdata[i]);
    if (!qs_evaluation_add(sweeping->evaluations->pdata[index], results->pdata[i],
                           expected->pdata[i], 0, error))
      return FALSE;
  }
  return results != NULL;
}

/* A batch is as many samples of the same shapes as fit in memory. */
static gboolean
run_batch(Sweeping *sweeping, const QsJob *job, GError **error)
{
  const QsSweep *sweep = sweeping->sweep;
  guint n_configs = sweeping->configs->len;
  g_autoptr(GPtrArray) first = g_ptr_array_ref(sweeping->next);
  g_autoptr(GPtrArray) expected = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
  g_autoptr(QsVariant) base = make_variant(sweeping, 0, first, job, error);

  if (!base)
    return FALSE;

  g_autoptr(QsParallelReplay) lanes =
      qs_parallel_replay_new(sweep->model, base->fixed, sweep->n_samples - sweeping->n_done,
                             sweep->max_bytes, sweep->n_threads);
  while (sweeping->next && expected->len < qs_parallel_replay_capacity(lanes) &&
         have_same_shapes(first, sweeping->next))
    if (!report(sweeping, (double)expected->len / n_configs, job, error) ||
        !add_sample(sweeping, lanes, expected, job, error))
      return FALSE;

  for (guint i = 1; i < n_configs; i++) {
    /* Configs come in the graph's order, so each has less to rerun than the one before. */
    double left = 1 - (double)i / n_configs;
    if (!report(sweeping, expected->len * (1 - left * (0.3 + 0.7 * left)), job, error) ||
        !run_variant(sweeping, i, lanes, first, expected, job, error))
      return FALSE;
  }
  sweeping->n_done += expected->len;
  return TRUE;
}

QsSweepResult *
qs_sweep(const QsSweep *sweep, const GPtrArray *configs, const QsJob *job, GError **error)
{
  g_autoptr(GPtrArray) evaluations =
      g_ptr_array_new_with_free_func((GDestroyNotify)qs_evaluation_free);
  g_autofree QsSweepResult *results = g_new0(QsSweepResult, configs->len);
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(sweep->samples);
  Sweeping sweeping = {sweep,   configs, evaluations,
                       results, reader,  qs_sample_reader_next(reader, error)};
  gboolean going = sweeping.next != NULL;

  for (guint i = 0; i < configs->len; i++)
    g_ptr_array_add(evaluations, qs_evaluation_new(&qs_metric_sqnr));
  while (going && sweeping.next)
    going = run_batch(&sweeping, job, error);
  g_clear_pointer(&sweeping.next, g_ptr_array_unref);
  if (!going)
    return NULL;
  for (guint i = 0; i < configs->len; i++)
    results[i].sqnr_db = qs_evaluation_sqnr(evaluations->pdata[i]);
  return g_steal_pointer(&results);
}
