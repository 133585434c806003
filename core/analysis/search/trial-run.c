#include "core/analysis/search/trial-run.h"

#include "core/analysis/errors/reference.h"
#include "core/analysis/errors/stand-in.h"

#include <math.h>

/* A run may end once its loss is so many standard errors from the budget. */
#define CLEARLY 3.0
#define MIN_SAMPLES 16
/* Changed classes are rare, so a run must have been long enough for the budget to allow so many. */
#define MIN_ALLOWED_CHANGES 1.5
/* The smooth estimate is never quite 0, so a budget of no change at all stands for this. */
#define LEAST_SHARE 1e-4
/* Stands for a budget that allows no loss. */
#define LEAST_LOSS 1e-12

static double
find_max_loss(const QsReading *reading)
{
  double max_loss = qs_reading_max_loss(reading);

  return reading->metric->counts_events ? fmax(max_loss, LEAST_SHARE) : max_loss;
}

double
qs_tune_excess(const QsReading *reading, double loss)
{
  double max_loss = find_max_loss(reading);

  if (isnan(reading->budget))
    return 0;
  if (isnan(loss))
    return INFINITY;
  return max_loss > LEAST_LOSS ? loss / max_loss
                               : 1 + (loss - max_loss) / fmax(-max_loss, LEAST_LOSS);
}

/* @n_planned: the samples that the run has at most */
static gboolean
is_clear_miss(const QsReading *reading, guint n_planned)
{
  const QsLoss *loss = &reading->loss;

  return !isnan(loss->counted) && !qs_reading_keeps_budget(reading) &&
         (loss->expected - CLEARLY * loss->error > find_max_loss(reading) ||
          (reading->metric->only_adds_up &&
           !qs_reading_allows(reading, loss->counted * loss->n_samples / n_planned)));
}

static gboolean
is_clearly_kept(const QsReading *reading)
{
  const QsLoss *loss = &reading->loss;
  double max_loss = find_max_loss(reading);
  double n_events = loss->n_events > 0 ? loss->n_events : loss->n_samples;

  return qs_reading_keeps_budget(reading) && loss->expected + CLEARLY * loss->error < max_loss &&
         (!reading->metric->counts_events || n_events * max_loss >= MIN_ALLOWED_CHANGES);
}

static gboolean
may_end(const QsTrialRun *run, const QsScore *score, guint n_planned)
{
  gboolean keeps_all = run->ending == QS_END_ON_VERDICT;

  for (guint i = 0; i < score->n_readings; i++) {
    if (is_clear_miss(&score->readings[i], n_planned))
      return TRUE;
    keeps_all &= is_clearly_kept(&score->readings[i]);
  }
  return keeps_all;
}

static gboolean
asks_a_program(const QsCriteria *criteria)
{
  for (guint i = 0; i < criteria->count; i++)
    if (criteria->items[i].metric->ask)
      return TRUE;
  return FALSE;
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
find_sqnr(const QsCase *judged, const GPtrArray *outputs, const GPtrArray *expected)
{
  g_autofree QsOutputError *errors = g_new0(QsOutputError, judged->n_outputs + 1);

  for (guint i = 0; i < judged->n_outputs; i++)
    qs_add_output_error(&errors[i], outputs->pdata[judged->outputs[i]],
                        expected->pdata[judged->outputs[i]]);
  return qs_worst_sqnr(errors, judged->n_outputs);
}

static gboolean
judge_next(const QsTrialRun *run, QsSplitCursor *cursor, QsEvaluation *evaluation, const QsJob *job,
           GError **error)
{
  const QsSampleSplit *split = run->split;
  const QsGraph *graph = split->model->graph;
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

  const QsCase *judged = &split->judge->judged;
  gboolean is_nearer =
      other && find_sqnr(judged, outputs, other) > find_sqnr(judged, outputs, cursor->expected);
  const QsStandIn model = {split->model, split->model, run->runner, run->session};
  const QsStandIn reference = {split->model, split->reference->model, split->reference};
  const QsJudgedSample sample = {split->samples,
                                 split->indices[cursor->next - 1],
                                 cursor->feeds,
                                 outputs,
                                 is_nearer ? other : cursor->expected,
                                 split->distrusts_labels,
                                 qs_stand_in_as_runnable(&model),
                                 qs_stand_in_as_runnable(&reference),
                                 &(QsJob){job ? job->cancellable : NULL}};
  return qs_evaluation_add(evaluation, &sample, error);
}

gboolean
qs_trial_run_samples(const QsTrialRun *run, QsTrialPart *part, guint first, guint end,
                     const QsJob *job, GError **error)
{
  g_auto(QsSplitCursor) cursor = {run->split, first + qs_evaluation_count(part->evaluation)};
  gboolean looks = run->ending != QS_END_NEVER && !asks_a_program(&run->split->judge->criteria);

  while (cursor.next < end) {
    if (!qs_job_report(job, (double)(cursor.next - first) / (end - first), run->stage, error) ||
        !judge_next(run, &cursor, part->evaluation, job, error))
      return FALSE;

    /* Looking less often as the run goes on keeps this linear. */
    guint count = qs_evaluation_count(part->evaluation);
    if (looks && count >= MIN_SAMPLES && count % (1 + count / 64) == 0 &&
        qs_evaluation_sum_up(part->evaluation, &part->score, NULL, NULL) &&
        may_end(run, &part->score, end - first))
      break;
  }
  return qs_evaluation_sum_up(part->evaluation, &part->score, job, error);
}
