#include "core/analysis/search/trial-run.h"

#include "core/analysis/errors/reference.h"

#include <math.h>

/* A run may end once its loss is so many standard errors from the budget. */
#define CLEARLY 3.0
#define MIN_SAMPLES 16
/* Changed classes are rare, so a run must have been long enough for the budget to allow so many. */
#define MIN_ALLOWED_CHANGES 1.5
/* The smooth estimate is never quite 0, so a budget of no change at all stands for this. */
#define LEAST_SHARE 1e-4
/* Budgets such as 99% are not exact in binary. */
#define ROUNDING 1e-9

QsLoss
qs_evaluation_sum_up(const QsEvaluation *evaluation)
{
  return qs_evaluation_loss(evaluation, 0, qs_evaluation_count(evaluation));
}

double
qs_tune_max_loss(const QsTuneOptions *options)
{
  double max_loss = options->metric->to_loss(options->budget);

  return options->metric->counts_events ? fmax(max_loss, LEAST_SHARE) : max_loss;
}

gboolean
qs_tune_allows(const QsTuneOptions *options, double counted_loss)
{
  return counted_loss <= options->metric->to_loss(options->budget) * (1 + ROUNDING);
}

/* @n_planned: the samples that the run has at most */
static gboolean
may_end(const QsTrialRun *run, const QsLoss *loss, guint n_planned)
{
  const QsTuneOptions *options = run->split->options;
  double spread = CLEARLY * loss->error, max_loss = qs_tune_max_loss(options);

  if (!qs_tune_allows(options, loss->counted))
    return run->ending != QS_END_NEVER &&
           (loss->expected - spread > max_loss ||
            (options->metric->only_adds_up &&
             !qs_tune_allows(options, loss->counted * loss->n_samples / n_planned)));
  return run->ending == QS_END_ON_VERDICT && loss->expected + spread < max_loss &&
         (!options->metric->counts_events || loss->n_samples * max_loss >= MIN_ALLOWED_CHANGES);
}

/* The reference runs while the engine does. Returns: (transfer full) */
static GPtrArray *
compute_next(const QsTrialRun *run, QsSplitCursor *cursor, const QsJob *job, GError **error)
{
  if (!qs_split_cursor_read(cursor, error) ||
      (run->session && !qs_engine_session_start(run->session, cursor->feeds, job, error)) ||
      !qs_split_cursor_expect(cursor, job, error))
    return NULL;
  return run->session ? qs_engine_session_finish(run->session, job, error)
                      : qs_runner_compute(run->runner, cursor->feeds, job, error);
}

static double
find_sqnr(const GPtrArray *outputs, const GPtrArray *expected)
{
  g_autoptr(QsEvaluation) evaluation = qs_evaluation_new(&qs_metric_sqnr);

  return qs_evaluation_add(evaluation, outputs, expected, 0, NULL) ? qs_evaluation_sqnr(evaluation)
                                                                   : -INFINITY;
}

static gboolean
judge_next(const QsTrialRun *run, QsSplitCursor *cursor, QsEvaluation *evaluation, const QsJob *job,
           GError **error)
{
  const QsGraph *graph = run->split->model->graph;
  g_autoptr(GPtrArray) outputs = compute_next(run, cursor, job, error);
  g_autoptr(GPtrArray) other = NULL;

  if (!outputs)
    return FALSE;
  qs_outputs_make_real(graph, outputs);
  if (run->other_reference) {
    if (!(other = qs_engine_session_run(run->other_reference, cursor->feeds, job, error)))
      return FALSE;
    qs_outputs_make_real(graph, other);
  }

  gboolean is_nearer = other && find_sqnr(outputs, other) > find_sqnr(outputs, cursor->expected);
  return qs_evaluation_add(evaluation, outputs, is_nearer ? other : cursor->expected, cursor->label,
                           error);
}

gboolean
qs_trial_run_samples(const QsTrialRun *run, QsEvaluation *evaluation, guint first, guint end,
                     const QsJob *job, GError **error)
{
  g_auto(QsSplitCursor) cursor = {run->split, first + qs_evaluation_count(evaluation)};

  while (cursor.next < end) {
    if (!qs_job_report(job, (double)(cursor.next - first) / (end - first), run->stage, error) ||
        !judge_next(run, &cursor, evaluation, job, error))
      return FALSE;

    /* Looking less often as the run goes on keeps this linear. */
    guint count = qs_evaluation_count(evaluation);
    if (count >= MIN_SAMPLES && count % (1 + count / 64) == 0) {
      QsLoss loss = qs_evaluation_sum_up(evaluation);
      if (may_end(run, &loss, end - first))
        break;
    }
  }
  return TRUE;
}
