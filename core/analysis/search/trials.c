#include "core/analysis/search/trials.h"

#include "core/analysis/errors/reference.h"
#include "core/graph/counted.h"

#include <glib/gi18n-lib.h>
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
/* Samples that are enough for the reference itself. */
#define N_FORMAL_SAMPLES 2

static void
clear_candidate(gpointer candidate)
{
  qs_config_unref(((QsCandidate *)candidate)->config);
}

QS_DEFINE_COUNTED(QsCandidate, qs_candidate, clear_candidate)

static void
trial_free(QsTrial *trial)
{
  g_clear_pointer(&trial->candidate, qs_candidate_unref);
  qs_evaluation_free(trial->searched);
  qs_evaluation_free(trial->held_out);
  g_free(trial);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsTrial, trial_free)

QsTrials *
qs_trials_new(QsSampleSplit *split, QsSearchSpace *space)
{
  QsTrials *trials = g_new(QsTrials, 1);
  const QsTuneOptions *options = split->options;
  double max_loss = options->metric->to_loss(options->budget);

  *trials =
      (QsTrials){options, split, space, g_ptr_array_new_with_free_func((GDestroyNotify)trial_free),
                 options->metric->counts_events ? fmax(max_loss, LEAST_SHARE) : max_loss};
  return trials;
}

void
qs_trials_free(QsTrials *trials)
{
  g_ptr_array_unref(trials->all);
  g_free(trials);
}

static gboolean
is_within(const QsTrials *trials, double counted_loss)
{
  return counted_loss <= trials->options->metric->to_loss(trials->options->budget) * (1 + ROUNDING);
}

/* When a run may end before its last sample. */
typedef enum {
  END_NEVER,
  END_ON_MISS,
  END_ON_VERDICT,
} Ending;

/* @n_planned: the samples that the run has at most */
static gboolean
may_end(const QsTrials *trials, Ending ending, const QsLoss *loss, guint n_planned)
{
  const QsMetric *metric = trials->options->metric;
  double spread = CLEARLY * loss->error;

  if (!is_within(trials, loss->counted))
    return ending != END_NEVER &&
           (loss->expected - spread > trials->max_loss ||
            (metric->only_adds_up &&
             !is_within(trials, loss->counted * loss->n_samples / n_planned)));
  return ending == END_ON_VERDICT && loss->expected + spread < trials->max_loss &&
         (!metric->counts_events || loss->n_samples * trials->max_loss >= MIN_ALLOWED_CHANGES);
}

static QsLoss
sum_up(const QsEvaluation *evaluation)
{
  return qs_evaluation_loss(evaluation, 0, qs_evaluation_count(evaluation));
}

/* Returns: (transfer full) */
static QsRunner *
open_runner(const QsTrials *trials, QsVariant *variant)
{
  if (trials->options->metric->counts_events)
    qs_graph_allow_winograd(variant->fused);
  return qs_runner_new_as_is(trials->split->model, g_steal_pointer(&variant->fused),
                             trials->options->n_threads);
}

typedef struct {
  QsRunner *runner;
  Ending ending;
  const char *stage;
} Run;

/* Brings @evaluation, which is of the split's samples from @first on, up to @end. */
static gboolean
run_samples(QsTrials *trials, const Run *run, QsEvaluation *evaluation, guint first, guint end,
            const QsJob *job, GError **error)
{
  g_auto(QsSplitCursor) cursor = {trials->split, first + qs_evaluation_count(evaluation)};

  while (cursor.next < end) {
    if (!qs_job_report(job, (double)(cursor.next - first) / (end - first), run->stage, error) ||
        !qs_split_cursor_advance(&cursor, job, error))
      return FALSE;

    g_autoptr(GPtrArray) outputs = qs_runner_compute(run->runner, cursor.feeds, job, error);
    if (!outputs)
      return FALSE;
    qs_outputs_make_real(trials->split->model->graph, outputs);
    if (!qs_evaluation_add(evaluation, outputs, cursor.expected, cursor.label, error))
      return FALSE;

    /* Looking less often as the run goes on keeps this linear. */
    guint count = qs_evaluation_count(evaluation);
    if (count >= MIN_SAMPLES && count % (1 + count / 64) == 0) {
      QsLoss loss = sum_up(evaluation);
      if (may_end(trials, run->ending, &loss, end - first))
        break;
    }
  }
  return TRUE;
}

/* Gives the trial a new candidate, with the scores so far. */
static void
publish(const QsTrials *trials, QsTrial *trial, QsCandidate draft, const QsConfig *config)
{
  const QsTuneOptions *options = trials->options;
  QsLoss searched = sum_up(trial->searched), held_out = sum_up(trial->held_out);
  gboolean is_checked = held_out.n_samples > 0;
  QsLoss judge = is_checked ? held_out : searched;

  /* Until it is checked, its margin is the one that the held-out samples will leave. */
  if (!is_checked)
    judge.error *=
        sqrt((double)searched.n_samples / (trials->split->count - trials->split->n_searched));
  trial->loss = qs_loss_assured(&judge);
  draft.config = qs_config_copy(config);
  draft.searched = (QsScore){searched.n_samples, options->metric->to_value(searched.counted),
                             qs_evaluation_sqnr(trial->searched)};
  draft.held_out = is_checked
                       ? (QsScore){held_out.n_samples, options->metric->to_value(held_out.counted),
                                   qs_evaluation_sqnr(trial->held_out)}
                       : (QsScore){0};
  draft.assured = is_checked ? options->metric->to_value(trial->loss) : NAN;
  draft.keeps_budget = is_within(trials, searched.counted) && is_within(trials, held_out.counted) &&
                       trial->loss <= trials->max_loss;
  /* The search aims by this, so it must show whichever part missed. */
  if (!draft.keeps_budget)
    trial->loss = fmax(trial->loss, fmax(searched.expected, held_out.expected));
  g_clear_pointer(&trial->candidate, qs_candidate_unref);
  trial->candidate = g_atomic_rc_box_dup(sizeof draft, &draft);
  g_debug(
      "candidate %u: cost %.3f, %.1f dB, loss %.4f counted and %.4f ± %.4f expected on %u samples",
      draft.index, trial->cost, draft.searched.sqnr_db, judge.counted, judge.expected, judge.error,
      judge.n_samples);
  if (options->found)
    options->found(trial->candidate, options->user_data);
}

QsTrial *
qs_trials_try(QsTrials *trials, const QsConfig *config, const QsJob *job, GError **error)
{
  QsSampleSplit *split = trials->split;
  QsPrice price;

  for (guint i = 0; i < trials->all->len; i++)
    if (qs_config_equal(((QsTrial *)trials->all->pdata[i])->candidate->config, config))
      return trials->all->pdata[i];

  g_autoptr(QsVariant) variant =
      qs_variant_new(split->model, config, trials->space->feeds, job, error);
  if (!variant || !qs_search_space_price_variant(trials->space, variant, &price, job, error))
    return NULL;

  g_autoptr(QsTrial) trial = g_new(QsTrial, 1);
  *trial = (QsTrial){.cost = price.cost,
                     .predicted_noise = NAN,
                     .searched = qs_evaluation_new(trials->options->metric),
                     .held_out = qs_evaluation_new(trials->options->metric)};
  gboolean is_reference = !variant->configured->differs &&
                          split->reference->model == split->model &&
                          !qs_graph_has_integers(split->model->graph);
  guint count = is_reference ? MIN(N_FORMAL_SAMPLES, split->n_kept) : split->n_kept;
  g_autofree char *stage = g_strdup_printf(_("Trying candidate %u"), trials->all->len);
  g_autoptr(QsRunner) runner = open_runner(trials, variant);
  const Run run = {runner, trials->was_misled ? END_ON_MISS : END_ON_VERDICT, stage};
  if (!run_samples(trials, &run, trial->searched, 0, count, job, error))
    return NULL;

  QsCandidate draft = {trials->all->len, .latency_ms = price.latency_ms, .n_bytes = price.n_bytes,
                       .layers =
                           qs_count_layers(split->model->graph, variant->configured->precisions)};
  publish(trials, trial, draft, config);
  g_ptr_array_add(trials->all, trial);
  return g_steal_pointer(&trial);
}

gboolean
qs_trials_check(QsTrials *trials, QsTrial *trial, const QsJob *job, GError **error)
{
  QsSampleSplit *split = trials->split;
  g_autoptr(QsCandidate) old = qs_candidate_ref(trial->candidate);
  g_autofree char *stage = g_strdup_printf(_("Checking candidate %u"), old->index);
  g_autoptr(QsVariant) variant =
      qs_variant_new(split->model, old->config, trials->space->feeds, job, error);

  if (!variant)
    return FALSE;

  g_autoptr(QsRunner) runner = open_runner(trials, variant);
  const Run run = {runner, old->keeps_budget ? END_ON_MISS : END_NEVER, stage};
  double share = (double)(split->count - split->n_searched) / split->count;
  QsSubJob part;
  if (!run_samples(trials, &run, trial->held_out, split->n_searched, split->count,
                   qs_sub_job_init(&part, job, 0, share), error))
    return FALSE;

  QsLoss held_out = sum_up(trial->held_out);
  gboolean may_keep =
      is_within(trials, held_out.counted) && qs_loss_assured(&held_out) <= trials->max_loss;
  if ((may_keep || run.ending == END_NEVER) &&
      !run_samples(trials, &run, trial->searched, 0, split->n_searched,
                   qs_sub_job_init(&part, job, share, 1), error))
    return FALSE;
  trials->was_misled |= old->keeps_budget && !is_within(trials, sum_up(trial->searched).counted);
  publish(trials, trial, *old, old->config);
  return TRUE;
}

gboolean
qs_trial_has_run_all(const QsTrials *trials, const QsTrial *trial)
{
  return qs_evaluation_count(trial->searched) + qs_evaluation_count(trial->held_out) ==
         trials->split->count;
}

static gboolean
is_better(const QsTrial *a, const QsTrial *b)
{
  if (a->candidate->keeps_budget != b->candidate->keeps_budget)
    return a->candidate->keeps_budget;
  return a->candidate->keeps_budget || a->loss == b->loss ? a->cost < b->cost : a->loss < b->loss;
}

QsTrial *
qs_trials_best(const QsTrials *trials)
{
  QsTrial *best = NULL;

  for (guint i = 0; i < trials->all->len; i++)
    if (!best || is_better(trials->all->pdata[i], best))
      best = trials->all->pdata[i];
  return best;
}
