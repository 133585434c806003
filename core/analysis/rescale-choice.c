/* The noises of different weights add up. So the weights are cut into stretches, finer where that
 * decides something, and the stretches with the least noise for their work are taken. */
#include "core/analysis/rescale-choice.h"

#include "core/analysis/rescale-trials.h"

#include <math.h>

/* What rescaling may cost the worst output's SQNR. A second estimate, from other samples, scatters
 * around the first, so it has more room. */
#define CHOSEN_LOSS_DB 1.0
#define CHECKED_LOSS_DB 1.5
/* The search ends once this share of the multiply-adds keeps its speed, or after so many trials. */
#define ENOUGH_WORK 0.9
#define MAX_CUTS 6
#define MAX_CHECKS 3

typedef struct {
  const QsRepair *repair;
  QsHandle node;
  double macs;
  gboolean is_taken;
} Candidate;

typedef struct {
  guint first, end; /* of the candidates */
  double macs;
  double growth; /* of the model's noise, as a share of it */
  gboolean is_taken;
} Stretch;

typedef struct {
  const QsConfig *config;
  Candidate *candidates; /* in the order of their nodes */
  guint n_candidates;
  Stretch stretches[MAX_CUTS + 1];
  guint n_stretches;
  QsRescaleTrials *trials; /* (nullable) */
} Choice;

static double
to_db(double growth)
{
  return 10 * log10(1 + growth);
}

static int
compare_places(gconstpointer first, gconstpointer second)
{
  const Candidate *a = first, *b = second;

  return (a->node > b->node) - (a->node < b->node);
}

/* Returns: (transfer full): of Candidate, which borrow from @inspection */
static GArray *
list_candidates(const QsInspection *inspection)
{
  g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
  GArray *candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));

  for (guint i = 0; i < inspection->findings->len; i++) {
    const QsFinding *finding = g_ptr_array_index(inspection->findings, i);
    const QsRepair *repair = qs_saturation_find_cure(finding, FALSE);
    if (!repair || !g_hash_table_add(seen, repair->tensor))
      continue;

    Candidate candidate = {repair, g_array_index(finding->nodes, QsHandle, 0),
                           (double)MAX(finding->macs, 1)};
    g_array_append_val(candidates, candidate);
  }
  g_array_sort(candidates, compare_places);
  return candidates;
}

/* Returns: how many were new to @config */
static guint
accept_taken(const Choice *choice, QsConfig *config)
{
  guint count = 0;

  for (guint i = 0; i < choice->n_candidates; i++) {
    const QsRepair *repair = choice->candidates[i].repair;
    count += choice->candidates[i].is_taken &&
             qs_config_add_repair(config, repair->kind, repair->tensor);
  }
  return count;
}

/* Of the taken candidates. The model's noise grows no more than that of any one's weights does,
 * which is all that is known without a trial. */
static void
estimate_growth(const Choice *choice, double growth[QS_N_HALVES])
{
  g_autoptr(QsConfig) config = qs_config_copy(choice->config);
  double limit = 0;

  for (guint i = 0; i < choice->n_candidates; i++)
    if (choice->candidates[i].is_taken)
      limit = fmax(limit, choice->candidates[i].repair->noise_growth);

  gboolean is_measured = choice->trials && accept_taken(choice, config) > 0 &&
                         qs_rescale_trials_measure(choice->trials, config, growth);
  for (guint half = 0; half < QS_N_HALVES; half++)
    growth[half] = is_measured ? fmin(growth[half], limit) : limit;
}

/* Takes just these candidates. Returns: their multiply-adds */
static double
take_range(Choice *choice, guint first, guint end)
{
  double macs = 0;

  for (guint i = 0; i < choice->n_candidates; i++) {
    choice->candidates[i].is_taken = i >= first && i < end;
    macs += choice->candidates[i].is_taken ? choice->candidates[i].macs : 0;
  }
  return macs;
}

static int
compare_prices(gconstpointer first, gconstpointer second, gpointer unused)
{
  const Stretch *a = first, *b = second;

  return (a->growth / a->macs > b->growth / b->macs) - (a->growth / a->macs < b->growth / b->macs);
}

/* Takes the cheapest stretches whose growth together stays within @allowed.
 * Returns: their multiply-adds */
static double
take_stretches(Choice *choice, double allowed)
{
  double macs = 0;

  g_qsort_with_data(choice->stretches, (int)choice->n_stretches, sizeof(Stretch), compare_prices,
                    NULL);
  for (Stretch *s = choice->stretches; s < choice->stretches + choice->n_stretches; s++) {
    s->is_taken = s->growth <= allowed;
    allowed -= s->is_taken ? s->growth : 0;
    macs += s->is_taken ? s->macs : 0;
    for (guint i = s->first; i < s->end; i++)
      choice->candidates[i].is_taken = s->is_taken;
  }
  return macs;
}

/* Halves the largest stretch that is not taken. Returns: whether there was one to halve */
static gboolean
cut_stretch(Choice *choice)
{
  Stretch *largest = NULL;
  double growth[QS_N_HALVES];

  for (Stretch *s = choice->stretches; s < choice->stretches + choice->n_stretches; s++)
    if (!s->is_taken && s->end - s->first > 1 && (!largest || s->macs > largest->macs))
      largest = s;
  if (!largest || choice->n_stretches == G_N_ELEMENTS(choice->stretches))
    return FALSE;

  Stretch front = {largest->first, (largest->first + largest->end) / 2};
  front.macs = take_range(choice, front.first, front.end);
  estimate_growth(choice, growth);
  front.growth = growth[QS_HALF_CHOOSING];
  choice->stretches[choice->n_stretches++] = front;
  *largest = (Stretch){front.end, largest->end, largest->macs - front.macs,
                       fmax(largest->growth - front.growth, 0)};
  return TRUE;
}

static gboolean
is_affordable(const double growth[QS_N_HALVES])
{
  return to_db(growth[QS_HALF_CHECKING]) <= CHECKED_LOSS_DB &&
         to_db(growth[QS_HALF_CHOOSING]) <= CHECKED_LOSS_DB;
}

/* @growth: (inout): at first that of all candidates. Returns: whether a choice passed its check */
static gboolean
search(Choice *choice, double growth[QS_N_HALVES])
{
  double allowed = pow(10, CHOSEN_LOSS_DB / 10) - 1;
  double macs = take_range(choice, 0, choice->n_candidates);

  choice->stretches[0] = (Stretch){0, choice->n_candidates, macs, growth[QS_HALF_CHOOSING]};
  choice->n_stretches = 1;
  if (growth[QS_HALF_CHOOSING] <= allowed && is_affordable(growth))
    return TRUE;
  for (guint check = 0; check < MAX_CHECKS; check++) {
    while (take_stretches(choice, allowed) < ENOUGH_WORK * macs && cut_stretch(choice))
      continue;
    if (take_stretches(choice, allowed) == 0)
      return FALSE;
    estimate_growth(choice, growth);
    if (is_affordable(growth))
      return TRUE;
    allowed /= 2;
  }
  return FALSE;
}

gboolean
qs_choose_rescaling(const QsInspection *inspection, QsConfig *config, QsSaturationCure cure,
                    const QsInspectData *data, QsCureReport *report, const QsJob *job,
                    GError **error)
{
  g_autoptr(GArray) candidates = list_candidates(inspection);
  const QsJob quiet = {job ? job->cancellable : NULL};
  double growth[QS_N_HALVES];

  if (candidates->len == 0)
    return TRUE;

  g_autoptr(QsRescaleTrials) trials =
      qs_rescale_trials_new(inspection->model, config, data, &quiet);
  Choice choice = {config, &g_array_index(candidates, Candidate, 0), candidates->len,
                   .trials = trials};
  take_range(&choice, 0, choice.n_candidates);
  estimate_growth(&choice, growth);
  if (cure == QS_CURE_AUTO && (!trials || !search(&choice, growth))) {
    for (Candidate *c = choice.candidates; c < choice.candidates + choice.n_candidates; c++)
      c->is_taken = to_db(c->repair->noise_growth) <= CHOSEN_LOSS_DB;
    estimate_growth(&choice, growth);
  }
  report->n_rescaled += accept_taken(&choice, config);
  report->loss_db += to_db(growth[QS_HALF_CHECKING]);
  report->loss_source = !trials                                ? QS_LOSS_FROM_WEIGHTS
                        : qs_rescale_trials_are_random(trials) ? QS_LOSS_FROM_RANDOM
                                                               : QS_LOSS_FROM_SAMPLES;
  return qs_job_check(job, error);
}
