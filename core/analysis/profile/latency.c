/* The runs take turns, so that a drifting machine treats them alike. Each turn starts with a run
 * that does not count, which brings the weights back into the caches. Each run with step timers is
 * paired with one without, which shows what those cost. */
#include "core/analysis/profile/profile-private.h"

#include "core/analysis/common/status.h"
#include "core/engines/timing.h"
#include "core/graph/ops.h"
#include "core/graph/qdq.h"
#include "core/kernels/peak.h"

#include <glib/gi18n-lib.h>
#include <math.h>

#define MIN_TURNS 3
#define RUNS_PER_TURN 3
/* Unless the user says how many runs, the timed runs of all kinds get about this long. */
#define BUDGET_MS 1500.0
#define MIN_RUNS 6
#define MAX_RUNS 300

typedef struct {
  QsRunner *runner;
  guint n_steps;
  GArray *rows;    /* for each timed run: its steps' times, and then its own */
  GArray *untimed; /* the times of runs without step timers */
} Timings;

static gboolean
time_run(const Timings *timings, const GPtrArray *feeds, double *step_ms, double *total_ms,
         const QsJob *job, GError **error)
{
  double start = qs_now_ms();
  gboolean ran =
      qs_plan_run(timings->runner->plan, feeds, &(QsRunHooks){.step_ms = step_ms}, job, error);

  *total_ms = qs_now_ms() - start;
  return ran;
}

static gboolean
time_pair(Timings *timings, const GPtrArray *feeds, const QsJob *job, GError **error)
{
  guint index = timings->untimed->len, row_length = timings->n_steps + 1;

  g_array_set_size(timings->rows, (index + 1) * row_length);
  g_array_set_size(timings->untimed, index + 1);

  double *row = &g_array_index(timings->rows, double, (gsize)index *row_length);
  double *untimed_ms = &g_array_index(timings->untimed, double, index);
  /* Neither kind always comes first. */
  for (guint i = index; i < index + 2; i++)
    if (i % 2 == 0 ? !time_run(timings, feeds, row, &row[timings->n_steps], job, error)
                   : !time_run(timings, feeds, NULL, untimed_ms, job, error))
      return FALSE;
  return TRUE;
}

static QsSummary
summarize_column(const Timings *timings, guint column)
{
  guint count = timings->rows->len / (timings->n_steps + 1);
  g_autofree double *times = g_new(double, count);

  for (guint i = 0; i < count; i++)
    times[i] = g_array_index(timings->rows, double, i *(timings->n_steps + 1) + column);
  return qs_summarize(times, count);
}

/* The source node that a Q or DQ step works for: a Q for its producer, a DQ for its consumer, and
 * at the model's ends each for the other. */
static QsHandle
find_served_node(const QsGraph *source, const QsNode *step)
{
  const QsNode *before = qs_value_skip_qdq(qs_node_input(step, 0))->producer;
  const QsNode *after = step;

  while (after && qs_node_is_qdq(after))
    after =
        qs_node_output(after, 0)->uses->len ? qs_value_use(qs_node_output(after, 0), 0).node : NULL;

  const QsNode *served = (qs_node_is_q(step) && before) || !after ? before : after;
  const QsNode *origin = served ? qs_graph_node(source, qs_node_main_origin(served)) : NULL;
  return origin && !qs_node_is_qdq(origin) ? origin->handle : QS_NO_HANDLE;
}

static QsWorkKind
classify(const QsStep *step)
{
  if (step->changes_layout || qs_node_has_flag(step->node, QS_OP_CONVERTS))
    return QS_WORK_CONVERSION;
  return qs_runs_on_integers(step->node) ? QS_WORK_INTEGER : QS_WORK_FLOAT;
}

static guint64
count_bytes(const GPtrArray *values)
{
  guint64 bytes = 0;

  for (guint i = 0; i < values->len; i++) {
    const QsValue *value = g_ptr_array_index(values, i);
    if (value)
      bytes += (guint64)MAX(qs_shape_count(&value->type.shape), 0) *
               qs_dtype_bits(value->type.dtype) / 8;
  }
  return bytes;
}

static void
count_work(const QsProfile *profile, const QsStep *step, QsStepProfile *entry)
{
  entry->peak_share = NAN;
  if (step->changes_layout)
    return;
  entry->bytes = count_bytes(step->node->inputs) + count_bytes(step->node->outputs);
  entry->macs = qs_node_count_macs(step->node);
  if (entry->macs > 0 && entry->work != QS_WORK_CONVERSION && entry->latency_ms > 0)
    entry->peak_share = (double)entry->macs / (entry->latency_ms / 1e3) / profile->n_threads /
                        profile->peak_macs[entry->work];
}

static void
report_step(const QsProfile *profile, QsRunProfile *run, const QsStep *step, QsSummary time)
{
  const QsGraph *source = profile->model->graph;
  const QsNode *main_node = qs_graph_node(source, qs_node_main_origin(step->node));
  QsStepProfile entry = {
      .op = step->changes_layout ? g_intern_static_string("ChangeLayout") : step->node->op,
      .kernel = g_intern_string(step->kernel),
      .work = classify(step),
      .nodes = g_array_copy(step->node->origins),
      .latency_ms = time.median,
      .spread_ms = time.spread,
  };

  count_work(profile, step, &entry);
  g_array_append_val(run->steps, entry);
  run->work_ms[entry.work] += time.median;
  if (!main_node)
    return;
  run->nodes[main_node->handle].latency_ms += time.median;
  run->nodes[main_node->handle].spread_ms += time.spread;

  QsHandle served = qs_node_is_qdq(main_node) && qs_node_is_qdq(step->node)
                        ? find_served_node(source, step->node)
                        : QS_NO_HANDLE;
  if (served != QS_NO_HANDLE)
    run->nodes[served].qdq_ms += time.median;
}

static void
report_run(const QsProfile *profile, QsRunProfile *run, const Timings *timings)
{
  QsSummary total = summarize_column(timings, timings->n_steps);

  run->latency_ms = total.median;
  run->spread_ms = total.spread;
  run->untimed_ms =
      qs_summarize(&g_array_index(timings->untimed, double, 0), timings->untimed->len).median;
  for (guint i = 0; i < timings->n_steps; i++)
    report_step(profile, run, qs_plan_step(timings->runner->plan, i), summarize_column(timings, i));
}

static void
clear_timings(gpointer timings)
{
  g_array_unref(((Timings *)timings)->rows);
  g_array_unref(((Timings *)timings)->untimed);
}

/* Runs that share a runner share their timings. Returns: (transfer none): added if need be */
static Timings *
find_timings(GArray *all, const QsProfiling *profiling, const QsRunProfile *run)
{
  QsRunner *runner = qs_profiling_runner(profiling, run->kind);
  guint i = 0;

  while (i < all->len && g_array_index(all, Timings, i).runner != runner)
    i++;
  if (i == all->len)
    g_array_append_val(all, ((Timings){runner, 0, g_array_new(FALSE, TRUE, sizeof(double)),
                                       g_array_new(FALSE, TRUE, sizeof(double))}));
  return &g_array_index(all, Timings, i);
}

/* Plans each run for @feeds, and settles the number of timed runs. */
static gboolean
warm_up(QsProfile *profile, GArray *all, const GPtrArray *feeds, const QsJob *job, GError **error)
{
  double total_ms = 0;

  for (guint i = 0; i < all->len; i++) {
    Timings *timings = &g_array_index(all, Timings, i);
    if (!qs_runner_prepare(timings->runner, feeds, job, error))
      return FALSE;

    double start = qs_now_ms();
    if (!qs_runner_run(timings->runner, feeds, NULL, job, error))
      return FALSE;
    total_ms += qs_now_ms() - start;
    timings->n_steps = qs_plan_n_steps(timings->runner->plan);
  }
  if (profile->n_runs == 0)
    profile->n_runs = (guint)CLAMP(BUDGET_MS / total_ms, MIN_RUNS, MAX_RUNS);
  return TRUE;
}

static gboolean
take_turns(guint n_runs, GArray *all, const GPtrArray *feeds, const QsJob *job, GError **error)
{
  guint n_turns = MAX(n_runs / RUNS_PER_TURN, MIN_TURNS);

  for (guint i = 0; i < n_turns * all->len; i++) {
    Timings *timings = &g_array_index(all, Timings, i % all->len);
    guint n_pairs = (n_runs + i / all->len) / n_turns;

    if (!qs_job_report(job, (double)i / (n_turns * all->len), _("Timing"), error) ||
        (n_pairs > 0 && !qs_runner_run(timings->runner, feeds, NULL, job, error)))
      return FALSE;
    for (guint k = 0; k < n_pairs; k++)
      if (!time_pair(timings, feeds, job, error))
        return FALSE;
  }
  return TRUE;
}

gboolean
qs_profile_latency(const QsProfiling *profiling, const QsJob *job, GError **error)
{
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(profiling->samples);
  g_autoptr(GPtrArray) feeds = qs_sample_reader_next(reader, error);
  QsProfile *profile = profiling->profile;
  g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Timings));

  g_array_set_clear_func(all, clear_timings);
  for (guint i = 0; i < profile->runs->len; i++)
    find_timings(all, profiling, profile->runs->pdata[i]);
  if (!feeds || !qs_job_report(job, 0, _("Timing"), error) ||
      !warm_up(profile, all, feeds, job, error) ||
      !take_turns(profile->n_runs, all, feeds, job, error))
    return FALSE;
  for (QsWorkKind work = 0; work < G_N_ELEMENTS(profile->peak_macs); work++)
    profile->peak_macs[work] = qs_measure_peak(qs_kernels_get(), work == QS_WORK_INTEGER);
  for (guint i = 0; i < profile->runs->len; i++)
    report_run(profile, profile->runs->pdata[i],
               find_timings(all, profiling, profile->runs->pdata[i]));
  return TRUE;
}
