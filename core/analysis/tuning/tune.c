/* The order of the search: the cheapest mix, and plain defaults; if those miss the budget, mixes
 * from the ladder, closing in on the noise that the budget allows. */
#include "core/analysis/tuning/tune.h"

#include "core/analysis/tuning/descent.h"
#include "core/analysis/tuning/ladder.h"
#include "core/analysis/tuning/phrase.h"
#include "core/analysis/tuning/trials.h"

#include <glib/gi18n-lib.h>
#include <math.h>

#define MAX_CALIBRATION_SAMPLES 128
#define MAX_RUNGS 10
#define USUAL_RUNGS 3
/* A candidate must promise to save this share of the best cost. */
#define LEAST_GAIN 0.02
/* The search aims a little inside the budget, and further with each miss in a row. */
#define AIM 0.95
/* An output of few numbers needs more samples to show a unit's noise. */
#define FEW_NUMBERS 64
#define RANKING_SAMPLES 4
#define RANKING_SAMPLES_FOR_FEW 10
/* For the progress bar: lengths in runs of the float model. */
#define RUNS_FOR_TIMING 15.0
#define RUNS_PER_CALIBRATED 1.5
#define RUNS_PER_TRIED 0.6
#define RUNS_PER_RANKED 0.6

typedef struct {
  QsModel *model;
  const QsTuneOptions *options;
  const QsJob *job;
  gsize max_bytes;
  QsPool *pool;
  QsSpace *space;
  QsTrials *trials;
  guint8 *cheapest;
  QsLadder *ladder;
  guint n_rungs;
  QsSubJob part;
} Search;

static void
search_clear(Search *search)
{
  g_clear_pointer(&search->ladder, qs_ladder_free);
  g_free(search->cheapest);
  g_clear_pointer(&search->trials, qs_trials_free);
  g_clear_pointer(&search->space, qs_space_free);
  g_clear_pointer(&search->pool, qs_pool_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static guint
count_ranking_samples(const Search *search)
{
  const GPtrArray *outputs = search->model->graph->outputs;
  gint64 count = 0;

  for (guint i = 0; i < outputs->len; i++) {
    const QsShape *shape = &((const QsValue *)outputs->pdata[i])->type.shape;
    gint64 known = 1;
    for (int axis = 0; axis < shape->rank; axis++)
      known = MIN(known * CLAMP(shape->dims[axis], 1, FEW_NUMBERS), FEW_NUMBERS);
    count += known;
  }
  return MIN(count < FEW_NUMBERS ? RANKING_SAMPLES_FOR_FEW : RANKING_SAMPLES,
             search->pool->n_searched);
}

static double
estimate_ranking(const Search *search)
{
  guint n_trials = 0;

  if (search->cheapest)
    n_trials = qs_ladder_count_trials(search->space, search->cheapest);
  else
    QS_FOR_EACH_NODE (node, search->model->graph)
      n_trials += qs_node_is_layer(node);
  return RUNS_PER_RANKED * n_trials * count_ranking_samples(search);
}

/* Takes the next part of the progress bar, for work of @n_runs. It counts on needing the ladder, so
 * the time left errs on the long side. Returns: (transfer none) */
static const QsJob *
begin(Search *search, double n_runs)
{
  const QsPool *pool = search->pool;
  double left = (pool->count - pool->n_searched) * (1 + RUNS_PER_TRIED) +
                RUNS_PER_TRIED * pool->n_searched * MAX(USUAL_RUNGS - (int)search->n_rungs, 0);
  double start = search->part.end;

  if (!search->ladder)
    left += estimate_ranking(search) + pool->n_searched;
  return qs_sub_job_init(&search->part, search->job, start,
                         start + (1 - start) * n_runs / (n_runs + left));
}

static QsTrial *
try_config(Search *search, const QsConfig *config, GError **error)
{
  double n_runs = search->trials->all->len ? RUNS_PER_TRIED * search->pool->n_searched : 1;

  return qs_trials_try(search->trials, config, begin(search, n_runs), error);
}

static QsTrial *
try_mix(Search *search, const guint8 *mix, GError **error)
{
  g_autoptr(QsConfig) config = qs_phrase_mix(search->space, mix, error);

  return config ? try_config(search, config, error) : NULL;
}

static gboolean
is_promising(const Search *search, double cost)
{
  const QsTrial *best = qs_trials_best(search->trials);

  return !best->candidate->keeps_budget || cost < best->cost * (1 - LEAST_GAIN);
}

/* Tries the pins with only a default, if that could be the best. */
static gboolean
try_default(Search *search, QsPrecision precision, GError **error)
{
  g_autoptr(QsConfig) config = qs_config_copy(search->space->pins);
  QsPrice price;

  config->default_precision = precision;

  g_autoptr(QsVariant) variant =
      qs_variant_new(search->model, config, search->space->feeds, search->job, error);
  return variant && qs_space_price_variant(search->space, variant, &price, search->job, error) &&
         (!is_promising(search, price.cost) || try_config(search, config, error));
}

static gboolean
prepare(Search *search, const QsConfig *config, GError **error)
{
  const QsTuneOptions *options = search->options;
  const QsModel *reference = config->reference_model ? config->reference_model : search->model;
  QsTargetChoice target;

  if (!qs_target_parse(config->target, &target, error))
    return FALSE;
  search->pool = qs_pool_new(search->model, reference, options, search->max_bytes / 2,
                             qs_sub_job_init(&search->part, search->job, 0, 0.01), error);
  if (!search->pool)
    return FALSE;

  guint count = MIN(search->pool->n_searched, MAX_CALIBRATION_SAMPLES);
  g_autoptr(QsSamples) samples = qs_pool_dup_first(search->pool, count);
  g_autoptr(QsConfig) calibrated = qs_config_copy(config);
  /* What is fastest depends on the target, so the result names it. */
  g_autofree char *target_name = qs_target_choice_to_string(&target);
  qs_config_set_target(calibrated, config->target ? config->target : target_name);
  calibrated->default_precision = QS_PRECISION_INT8;
  if (!qs_config_ensure_calibration(
          calibrated, search->model, samples, options->n_threads,
          begin(search, config->calibration ? 0 : RUNS_PER_CALIBRATED * count), error) ||
      !qs_job_report(begin(search, RUNS_FOR_TIMING), 0, _("Timing each choice"), error))
    return FALSE;

  search->space = qs_space_new(search->model, calibrated, search->pool->feeds->pdata[0], options,
                               search->job, error);
  if (search->space)
    search->trials = qs_trials_new(search->pool, search->space);
  return search->space != NULL;
}

static gboolean
build_ladder(Search *search, GError **error)
{
  guint count = count_ranking_samples(search);
  g_autoptr(QsSamples) samples = search->options->metric == QS_METRIC_SQNR
                                     ? qs_pool_dup_first(search->pool, count)
                                     : qs_pool_dup_closest_calls(search->pool, count);
  QsSweep sweep = {search->model,
                   samples,
                   count,
                   .max_bytes = search->max_bytes / 2,
                   .n_threads = search->options->n_threads,
                   .stage = _("Ranking the nodes")};

  /* begin() counts the ranking as still to come. */
  double start = search->part.end, n_runs = estimate_ranking(search);
  double left = RUNS_PER_TRIED * USUAL_RUNGS * search->pool->n_searched + search->pool->count / 2.0;
  search->ladder = qs_ladder_new(search->space, search->cheapest, &sweep,
                                 qs_sub_job_init(&search->part, search->job, start,
                                                 start + (1 - start) * n_runs / (n_runs + left)),
                                 error);
  return search->ladder != NULL;
}

/* The ladder noise at which the budget should just be kept: between the nearest trials on either
 * side, with the loss as a power of the noise. */
static double
aim(const Search *search)
{
  const QsTrial *missed = NULL, *kept = NULL;
  const GPtrArray *all = search->trials->all;
  double wanted = search->trials->max_loss, caution = AIM;

  for (guint i = 0; i < all->len; i++) {
    const QsTrial *trial = all->pdata[i];
    if (isnan(trial->ladder_noise))
      continue;
    caution = trial->candidate->keeps_budget ? AIM : caution * AIM;
    if (!trial->candidate->keeps_budget && (!missed || trial->ladder_noise < missed->ladder_noise))
      missed = trial;
  }
  for (guint i = 0; missed && i < all->len; i++) {
    const QsTrial *trial = all->pdata[i];
    if (trial->candidate->keeps_budget && trial->ladder_noise < missed->ladder_noise &&
        (!kept || trial->ladder_noise > kept->ladder_noise))
      kept = trial;
  }
  if (!missed)
    return 0;

  /* Changed classes go with the size of the error, which is the root of the noise. */
  double power = search->options->metric == QS_METRIC_SQNR ? 1 : 0.5;
  double excess = CLAMP(missed->loss / wanted, 1, 1e6);
  if (kept && kept->loss > 0 && kept->ladder_noise > 0 && missed->loss > kept->loss)
    power = log(excess * wanted / kept->loss) / log(missed->ladder_noise / kept->ladder_noise);
  return missed->ladder_noise * pow(excess, -1 / power) * caution;
}

/* Sets @tried to whether there was a rung that promised a gain. */
static gboolean
try_rung(Search *search, gboolean *tried, GError **error)
{
  g_autofree guint8 *mix = qs_ladder_find(search->ladder, aim(search), search->job, error);
  double cost = mix ? qs_space_cost(search->space, mix, search->job, error) : NAN;
  guint n_before = search->trials->all->len;

  *tried = FALSE;
  if (isnan(cost) || !is_promising(search, cost))
    return !isnan(cost);
  search->n_rungs++;

  QsTrial *trial = try_mix(search, mix, error);
  if (trial)
    trial->ladder_noise = qs_ladder_noise(search->ladder, mix);
  *tried = search->trials->all->len > n_before;
  return trial != NULL;
}

/* After @bottom, the cheapest mix, has missed the budget. */
static gboolean
climb(Search *search, QsTrial *bottom, GError **error)
{
  gboolean tried = TRUE;

  if (!search->ladder) {
    /* A safe answer first, for a user who cancels. */
    QsPrecision safe =
        search->options->objective == QS_MINIMIZE_SIZE ? QS_PRECISION_FP16 : QS_PRECISION_DYNAMIC;
    if ((qs_space_offers(search->space, safe) && !try_default(search, safe, error)) ||
        !build_ladder(search, error))
      return FALSE;
    bottom->ladder_noise = qs_ladder_noise(search->ladder, search->cheapest);
  }
  while (tried && search->n_rungs < MAX_RUNGS)
    if (!try_rung(search, &tried, error))
      return FALSE;
  return TRUE;
}

static gboolean
check(Search *search, QsTrial *trial, GError **error)
{
  const QsPool *pool = search->pool;

  return qs_trials_check(search->trials, trial,
                         begin(search, (1 + RUNS_PER_TRIED) * (pool->count - pool->n_searched)),
                         error);
}

static gboolean
run_search(Search *search, GError **error)
{
  const QsTrial *as_given = try_config(search, search->space->pins, error);
  QsTrial *bottom = NULL;

  /* A quantized file may need raising to keep the budget. */
  if (!as_given ||
      (!as_given->candidate->keeps_budget && qs_graph_has_integers(search->model->graph) &&
       !try_default(search, QS_PRECISION_FP32, error)))
    return FALSE;

  if (qs_trials_best(search->trials)->candidate->keeps_budget) {
    search->cheapest = qs_find_cheapest_mix(search->space, begin(search, RUNS_FOR_TIMING), error);
    double cost =
        search->cheapest ? qs_space_cost(search->space, search->cheapest, search->job, error) : NAN;
    if (isnan(cost) ||
        (is_promising(search, cost) && !(bottom = try_mix(search, search->cheapest, error))))
      return FALSE;
  }

  for (;;) {
    if (bottom && !bottom->candidate->keeps_budget && !climb(search, bottom, error))
      return FALSE;

    QsTrial *best = qs_trials_best(search->trials);
    if (best->candidate->held_out.n_samples > 0)
      return TRUE;
    if (!check(search, best, error))
      return FALSE;
    if (best->candidate->keeps_budget)
      return TRUE;
  }
}

static gboolean
check_options(const QsTuneOptions *options, GError **error)
{
  if (options->metric != QS_METRIC_DROP || qs_samples_have_labels(options->samples))
    return TRUE;
  g_set_error(error, QS_ERROR, QS_ERROR_DATA,
              _("A budget of labelled accuracy needs samples with labels"));
  return FALSE;
}

QsTuneResult *
qs_tune(QsModel *model, const QsConfig *config, const QsTuneOptions *options, const QsJob *job,
        GError **error)
{
  g_auto(Search) search = {model, options, job,
                           options->max_bytes ? options->max_bytes : QS_TUNE_MEMORY};
  g_autoptr(GError) failure = NULL;

  if (!check_options(options, error) || !qs_job_report(job, 0, _("Preparing"), error) ||
      !prepare(&search, config, error))
    return NULL;
  if (!run_search(&search, &failure) &&
      (search.trials->all->len == 0 ||
       !g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_CANCELLED))) {
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
  }

  QsTuneResult *result = g_new(QsTuneResult, 1);
  *result = (QsTuneResult){
      .candidates = g_ptr_array_new_with_free_func((GDestroyNotify)qs_candidate_unref),
      .best = qs_trials_best(search.trials)->candidate,
      .cancelled = failure != NULL,
      .n_samples = search.pool->count,
      .n_pinned = search.space->n_pinned,
  };
  for (guint i = 0; i < search.trials->all->len; i++)
    g_ptr_array_add(result->candidates,
                    qs_candidate_ref(((QsTrial *)search.trials->all->pdata[i])->candidate));
  return result;
}

void
qs_tune_result_free(QsTuneResult *result)
{
  g_ptr_array_unref(result->candidates);
  g_free(result);
}
