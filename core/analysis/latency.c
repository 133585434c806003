/* The three runs take turns, so that a drifting machine treats them alike. Each turn starts with
 * a run that is not timed, which brings the weights back into the caches. */
#include "core/analysis/profile-private.h"

#include "core/analysis/status.h"
#include "core/graph/ops.h"
#include "core/graph/qdq.h"

#include <glib/gi18n-lib.h>
#include <stdlib.h>
#include <time.h>

#define MIN_TURNS 3
#define RUNS_PER_TURN 3
/* Unless the user says how many runs, the three kinds together get about this long. */
#define BUDGET_MS 2000.0
#define MIN_RUNS 6
#define MAX_RUNS 300

/* One row for each timed run: its steps' times, and then its own. */
typedef struct {
  guint n_steps;
  GArray *rows;
} Timings;

static double
now_ms(void)
{
  struct timespec now;

  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static gboolean
time_turn(QsRunner *runner, const GPtrArray *feeds, guint n_runs, Timings *timings,
          const QsJob *job, GError **error)
{
  if (n_runs > 0 && !qs_runner_run(runner, feeds, NULL, job, error))
    return FALSE;
  for (guint i = 0; i < n_runs; i++) {
    guint first = timings->rows->len;
    g_array_set_size(timings->rows, first + timings->n_steps + 1);

    double *row = &g_array_index(timings->rows, double, first);
    double start = now_ms();
    if (!qs_plan_run(runner->plan, feeds, &(QsRunHooks){.step_ms = row}, job, error))
      return FALSE;
    row[timings->n_steps] = now_ms() - start;
  }
  return TRUE;
}

static int
compare_doubles(const void *a, const void *b)
{
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double
median_of_column(const Timings *timings, guint column)
{
  guint count = timings->rows->len / (timings->n_steps + 1);
  g_autofree double *times = g_new(double, count);

  for (guint i = 0; i < count; i++)
    times[i] = g_array_index(timings->rows, double, i *(timings->n_steps + 1) + column);
  qsort(times, count, sizeof *times, compare_doubles);
  return (times[(count - 1) / 2] + times[count / 2]) / 2;
}

static gboolean
is_qdq(const QsNode *node)
{
  return qs_node_is_q(node) || qs_node_is_dq(node);
}

/* The source node that a Q or DQ step works for: a Q for its producer, a DQ for its consumer, and
 * at the model's ends each for the other. */
static QsHandle
find_served_node(const QsGraph *source, const QsNode *step)
{
  const QsNode *before = qs_value_skip_qdq(qs_node_input(step, 0))->producer;
  const QsNode *after = step;

  while (after && is_qdq(after))
    after =
        qs_node_output(after, 0)->uses->len ? qs_value_use(qs_node_output(after, 0), 0).node : NULL;

  const QsNode *served = (qs_node_is_q(step) && before) || !after ? before : after;
  const QsNode *origin = served ? qs_graph_node(source, qs_node_main_origin(served)) : NULL;
  return origin && !is_qdq(origin) ? origin->handle : QS_NO_HANDLE;
}

static QsWorkKind
classify(const QsStep *step)
{
  if (step->changes_layout || qs_node_has_flag(step->node, QS_OP_CONVERTS))
    return QS_WORK_CONVERSION;
  return qs_runs_on_integers(step->node) ? QS_WORK_INTEGER : QS_WORK_FLOAT;
}

static void
report_step(QsProfile *profile, QsRunKind kind, const QsStep *step, double latency_ms)
{
  const QsGraph *source = profile->model->graph;
  const QsNode *main_node = qs_graph_node(source, qs_node_main_origin(step->node));
  QsStepProfile entry = {
      .op = step->changes_layout ? g_intern_static_string("ChangeLayout") : step->node->op,
      .kernel = g_intern_string(step->kernel),
      .work = classify(step),
      .nodes = g_array_copy(step->node->origins),
      .latency_ms = latency_ms,
  };

  g_array_append_val(profile->runs[kind].steps, entry);
  profile->runs[kind].work_ms[entry.work] += latency_ms;
  if (!main_node)
    return;
  profile->nodes[main_node->handle].latency_ms[kind] += latency_ms;

  QsHandle served =
      is_qdq(main_node) && is_qdq(step->node) ? find_served_node(source, step->node) : QS_NO_HANDLE;
  if (served != QS_NO_HANDLE)
    profile->nodes[served].qdq_ms[kind] += latency_ms;
}

static void
report_run(const QsProfiling *profiling, QsRunKind kind, const Timings *timings)
{
  profiling->profile->runs[kind].latency_ms = median_of_column(timings, timings->n_steps);
  for (guint i = 0; i < timings->n_steps; i++)
    report_step(profiling->profile, kind, qs_plan_step(profiling->runners[kind]->plan, i),
                median_of_column(timings, i));
}

/* Plans each run for @feeds, and settles the number of timed runs. */
static gboolean
warm_up(const QsProfiling *profiling, const GPtrArray *feeds, const QsJob *job, GError **error)
{
  double total_ms = 0;

  for (QsRunKind kind = 0; kind < QS_N_RUNS; kind++) {
    if (!qs_runner_prepare(profiling->runners[kind], feeds, job, error))
      return FALSE;

    double start = now_ms();
    if (!qs_runner_run(profiling->runners[kind], feeds, NULL, job, error))
      return FALSE;
    total_ms += now_ms() - start;
  }
  if (profiling->profile->n_runs == 0)
    profiling->profile->n_runs = (guint)CLAMP(BUDGET_MS / total_ms, MIN_RUNS, MAX_RUNS);
  return TRUE;
}

static QsRunKind
first_with_same_runner(const QsProfiling *profiling, QsRunKind kind)
{
  QsRunKind first = 0;

  while (profiling->runners[first] != profiling->runners[kind])
    first++;
  return first;
}

static gboolean
take_turns(const QsProfiling *profiling, const GPtrArray *feeds, Timings *timings, const QsJob *job,
           GError **error)
{
  guint n_turns = MAX(profiling->profile->n_runs / RUNS_PER_TURN, MIN_TURNS);

  for (guint i = 0; i < n_turns * QS_N_RUNS; i++) {
    QsRunKind kind = i % QS_N_RUNS;
    guint n_runs = (profiling->profile->n_runs + i / QS_N_RUNS) / n_turns;
    if (!qs_job_report(job, (double)i / (n_turns * QS_N_RUNS), _("Timing"), error) ||
        (first_with_same_runner(profiling, kind) == kind &&
         !time_turn(profiling->runners[kind], feeds, n_runs, &timings[kind], job, error)))
      return FALSE;
  }
  return TRUE;
}

gboolean
qs_profile_latency(const QsProfiling *profiling, const QsJob *job, GError **error)
{
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(profiling->samples);
  g_autoptr(GPtrArray) feeds = qs_sample_reader_next(reader, error);
  Timings timings[QS_N_RUNS];

  if (!feeds || !qs_job_report(job, 0, _("Timing"), error) ||
      !warm_up(profiling, feeds, job, error))
    return FALSE;
  for (QsRunKind kind = 0; kind < QS_N_RUNS; kind++)
    timings[kind] = (Timings){qs_plan_n_steps(profiling->runners[kind]->plan),
                              g_array_new(FALSE, TRUE, sizeof(double))};

  gboolean finished = take_turns(profiling, feeds, timings, job, error);
  for (QsRunKind kind = 0; finished && kind < QS_N_RUNS; kind++)
    report_run(profiling, kind, &timings[first_with_same_runner(profiling, kind)]);
  for (QsRunKind kind = 0; kind < QS_N_RUNS; kind++)
    g_array_unref(timings[kind].rows);
  return finished;
}
