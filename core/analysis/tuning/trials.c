#include "core/analysis/tuning/trials.h"

#include "core/analysis/errors/reference.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* A run may end once its loss is so many standard errors from the budget. */
#define CLEARLY 3.0
#define MIN_SEARCHED 16
#define MIN_HELD_OUT 48
/* Changed classes are rare, so a run must have been long enough for the budget to allow so many. */
#define MIN_ALLOWED_CHANGES 1.5
/* The smooth estimate is never quite 0, so a budget of no change at all stands for this. */
#define LEAST_SHARE 1e-4
/* Budgets such as 99% are not exact in binary. */
#define ROUNDING 1e-9
/* Samples that are enough for the reference itself. */
#define N_FORMAL_SAMPLES 2

QsCandidate *
qs_candidate_ref(QsCandidate *candidate)
{
  return g_atomic_rc_box_acquire(candidate);
}

static void
clear_candidate(gpointer candidate)
{
  qs_config_free(((QsCandidate *)candidate)->config);
}

void
qs_candidate_unref(QsCandidate *candidate)
{
  g_atomic_rc_box_release_full(candidate, clear_candidate);
}

static void
trial_free(QsTrial *trial)
{
  g_clear_pointer(&trial->candidate, qs_candidate_unref);
  qs_tally_free(trial->tally);
  g_free(trial);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsTrial, trial_free)

QsTrials *
qs_trials_new(QsPool *pool, QsSpace *space)
{
  QsTrials *trials = g_new(QsTrials, 1);
  const QsTuneOptions *options = pool->options;
  double max_loss = qs_metric_to_loss(options->metric, options->budget);

  *trials =
      (QsTrials){options, pool, space, g_ptr_array_new_with_free_func((GDestroyNotify)trial_free),
                 options->metric == QS_METRIC_SQNR ? max_loss : fmax(max_loss, LEAST_SHARE)};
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
  return counted_loss <=
         qs_metric_to_loss(trials->options->metric, trials->options->budget) * (1 + ROUNDING);
}

/* @n_planned: the samples that the run has at most */
static gboolean
is_verdict_clear(const QsTrials *trials, const QsLoss *loss, guint n_planned)
{
  QsMetric metric = trials->options->metric;
  double spread = CLEARLY * loss->error;

  if (!is_within(trials, loss->counted))
    return loss->expected - spread > trials->max_loss ||
           (metric == QS_METRIC_AGREEMENT &&
            !is_within(trials, loss->counted * loss->n_samples / n_planned));
  return loss->expected + spread < trials->max_loss &&
         (metric == QS_METRIC_SQNR || loss->n_samples * trials->max_loss >= MIN_ALLOWED_CHANGES);
}

/* Adds the pool's samples from @first up to, but without, @end to the tally. */
static gboolean
run_samples(QsTrials *trials, QsVariant *variant, QsTally *tally, guint first, guint end,
            const char *stage, const QsJob *job, GError **error)
{
  QsPool *pool = trials->pool;

  /* As for the reference, classes do not feel how floats are rounded. */
  if (trials->options->metric != QS_METRIC_SQNR)
    qs_graph_hasten(variant->fused);

  g_autoptr(QsRunner) runner = qs_runner_new_as_is(pool->model, g_steal_pointer(&variant->fused),
                                                   trials->options->n_threads);
  guint n_before = qs_tally_count(tally);

  for (guint i = first; i < end; i++) {
    if (!qs_job_report(job, (double)(i - first) / (end - first), stage, error))
      return FALSE;

    const GPtrArray *expected = qs_pool_expected(pool, i, job, error);
    g_autoptr(GPtrArray) outputs =
        expected ? qs_runner_compute(runner, pool->feeds->pdata[i], job, error) : NULL;
    if (!outputs)
      return FALSE;
    qs_outputs_make_real(pool->model->graph, outputs);
    if (!qs_tally_add(tally, outputs, expected, qs_pool_label(pool, i), error))
      return FALSE;

    /* Looking less often as the run goes on keeps this linear. */
    guint count = i - first + 1;
    if (count >= (first == 0 ? MIN_SEARCHED : MIN_HELD_OUT) && count % (1 + count / 64) == 0) {
      QsLoss loss = qs_tally_loss(tally, n_before, n_before + count);
      if (is_verdict_clear(trials, &loss, end - first))
        break;
    }
  }
  return TRUE;
}

/* Gives the trial a new candidate, with the scores so far. */
static void
publish(const QsTrials *trials, QsTrial *trial, QsCandidate draft, const QsConfig *config,
        guint n_searched)
{
  const QsTuneOptions *options = trials->options;
  guint count = qs_tally_count(trial->tally);
  QsLoss searched = qs_tally_loss(trial->tally, 0, n_searched);
  QsLoss held_out = qs_tally_loss(trial->tally, n_searched, count);
  QsLoss all = qs_tally_loss(trial->tally, 0, count);

  /* Until it is checked, its margin is the one that the held-out samples will leave. */
  if (count == n_searched)
    all.error *= sqrt((double)count / (count + trials->pool->count - trials->pool->n_searched));
  trial->loss = qs_loss_assured(&all);
  draft.config = qs_config_copy(config);
  draft.searched = qs_loss_to_score(&searched, options->metric);
  draft.held_out = count > n_searched ? qs_loss_to_score(&held_out, options->metric) : (QsScore){0};
  draft.assured = qs_metric_from_loss(options->metric, trial->loss);
  draft.keeps_budget = is_within(trials, searched.counted) && is_within(trials, held_out.counted) &&
                       trial->loss <= trials->max_loss;
  g_clear_pointer(&trial->candidate, qs_candidate_unref);
  trial->candidate = g_atomic_rc_box_dup(sizeof draft, &draft);
  g_debug(
      "candidate %u: cost %.3f, %.1f dB, loss %.4f counted and %.4f ± %.4f expected on %u samples",
      draft.index, trial->cost, draft.searched.sqnr_db, all.counted, all.expected, all.error,
      count);
  if (options->found)
    options->found(trial->candidate, options->user_data);
}

QsTrial *
qs_trials_try(QsTrials *trials, const QsConfig *config, const QsJob *job, GError **error)
{
  QsPool *pool = trials->pool;
  QsPrice price;

  for (guint i = 0; i < trials->all->len; i++)
    if (qs_config_equal(((QsTrial *)trials->all->pdata[i])->candidate->config, config))
      return trials->all->pdata[i];

  g_autoptr(QsVariant) variant =
      qs_variant_new(pool->model, config, trials->space->feeds, job, error);
  if (!variant || !qs_space_price_variant(trials->space, variant, &price, job, error))
    return NULL;

  g_autoptr(QsTrial) trial = g_new(QsTrial, 1);
  *trial =
      (QsTrial){.cost = price.cost,
                .foretold_noise = NAN,
                .tally = qs_tally_new(trials->options->metric, pool->model->graph->outputs->len)};
  gboolean is_reference = !variant->tuned->differs && pool->reference->model == pool->model &&
                          !qs_graph_has_integers(pool->model->graph);
  guint count = is_reference ? MIN(N_FORMAL_SAMPLES, pool->n_searched) : pool->n_searched;
  g_autofree char *stage = g_strdup_printf(_("Trying candidate %u"), trials->all->len);
  if (!run_samples(trials, variant, trial->tally, 0, count, stage, job, error))
    return NULL;

  QsCandidate draft = {trials->all->len, .latency_ms = price.latency_ms, .n_bytes = price.n_bytes,
                       .layers = qs_count_layers(pool->model->graph, variant->tuned->precisions)};
  publish(trials, trial, draft, config, qs_tally_count(trial->tally));
  g_ptr_array_add(trials->all, trial);
  return g_steal_pointer(&trial);
}

gboolean
qs_trials_check(QsTrials *trials, QsTrial *trial, const QsJob *job, GError **error)
{
  QsPool *pool = trials->pool;
  g_autoptr(QsCandidate) old = qs_candidate_ref(trial->candidate);
  g_autofree char *stage = g_strdup_printf(_("Checking candidate %u"), old->index);
  g_autoptr(QsVariant) variant =
      qs_variant_new(pool->model, old->config, trials->space->feeds, job, error);

  if (!variant ||
      !run_samples(trials, variant, trial->tally, pool->n_searched, pool->count, stage, job, error))
    return FALSE;
  publish(trials, trial, *old, old->config, old->searched.n_samples);
  return TRUE;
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
