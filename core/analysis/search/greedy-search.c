#include "core/analysis/search/greedy-search.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* Shares of the cost that a change must save. A coarser precision has to be worth its error; and
 * a finer one has to be worth its lines in the config, and more than the error of a measurement. */
#define LEAST_GAIN_IF_COARSER 0.01
#define LEAST_GAIN_IF_FINER 0.003
#define MAX_ROUNDS 2
#define N_STRETCHES 8

typedef struct {
  QsSearchSpace *space;
  guint8 *assignment;
  double cost;
  gboolean changed;
} GreedySearch;

static gboolean
is_first_of_kind(const QsSearchSpace *space, guint index)
{
  for (guint i = 0; i < index; i++)
    if (space->groups[i].kind == space->groups[index].kind)
      return FALSE;
  return TRUE;
}

static gboolean
try_change(GreedySearch *search, const guint8 *assignment, double least_gain, const QsJob *job,
           GError **error)
{
  double ceiling = search->cost * (1 - least_gain);
  double cost = qs_search_space_cost_under(search->space, assignment, ceiling, job, error);

  if (cost < ceiling) {
    memcpy(search->assignment, assignment, search->space->n_groups);
    search->cost = cost;
    search->changed = TRUE;
  }
  return !isnan(cost);
}

/* Groups of one kind change together, since they gain or lose alike. */
static gboolean
try_kind(GreedySearch *search, guint first, QsPrecision precision, const QsJob *job, GError **error)
{
  QsSearchSpace *space = search->space;
  g_autofree guint8 *assignment = g_memdup2(search->assignment, space->n_groups);
  gboolean is_finer = qs_precision_rank(precision) > qs_precision_rank(assignment[first]);

  for (guint i = first; i < space->n_groups; i++)
    if (space->groups[i].kind == space->groups[first].kind &&
        qs_search_group_offers(&space->groups[i], precision))
      assignment[i] = precision;
  return try_change(search, assignment, is_finer ? LEAST_GAIN_IF_FINER : LEAST_GAIN_IF_COARSER, job,
                    error);
}

static gboolean
try_float_stretch(GreedySearch *search, guint first, guint end, const QsJob *job, GError **error)
{
  guint n_groups = search->space->n_groups;
  g_autofree guint8 *assignment = g_memdup2(search->assignment, n_groups);

  for (guint i = first * n_groups / N_STRETCHES; i < end * n_groups / N_STRETCHES; i++)
    assignment[i] = QS_PRECISION_FP32;
  return try_change(search, assignment, LEAST_GAIN_IF_FINER, job, error);
}

/* One float layer among integer ones brings conversions that outweigh its gain, where a stretch of
 * them may pay: the large, thin layers at the start of a network often do. */
static gboolean
try_stretches(GreedySearch *search, const QsJob *job, GError **error)
{
  for (guint i = 1; i < N_STRETCHES; i++)
    if (!try_float_stretch(search, 0, i, job, error) ||
        !try_float_stretch(search, N_STRETCHES - i, N_STRETCHES, job, error) ||
        !try_float_stretch(search, i, i + 1, job, error))
      return FALSE;
  return TRUE;
}

static gboolean
run_round(GreedySearch *search, guint round, const QsJob *job, GError **error)
{
  const QsSearchSpace *space = search->space;

  search->changed = FALSE;
  for (guint i = 0; i < space->n_groups; i++) {
    if (!is_first_of_kind(space, i))
      continue;
    if (!qs_job_report(job, (round + (double)i / space->n_groups) / MAX_ROUNDS,
                       _("Timing each choice"), error))
      return FALSE;
    for (QsPrecision precision = 0; precision < QS_N_PRECISIONS; precision++)
      if (qs_search_group_offers(&space->groups[i], precision) &&
          precision != search->assignment[i] && !try_kind(search, i, precision, job, error))
        return FALSE;
  }
  return TRUE;
}

guint8 *
qs_find_cheapest_plain_assignment(QsSearchSpace *space, double *least_cost, const QsJob *job,
                                  GError **error)
{
  static const QsPrecision starts[] = {QS_PRECISION_DYNAMIC, QS_PRECISION_INT8};
  g_autofree guint8 *best = g_new0(guint8, space->n_groups + 1);

  *least_cost = INFINITY;
  for (guint i = 0; i < G_N_ELEMENTS(starts); i++) {
    g_autofree guint8 *assignment = qs_search_space_dup_uniform_assignment(space, starts[i]);
    double cost = qs_search_space_cost(space, assignment, job, error);
    if (isnan(cost))
      return NULL;
    if (cost < *least_cost * (1 + LEAST_GAIN_IF_FINER)) {
      memcpy(best, assignment, space->n_groups);
      *least_cost = cost;
    }
  }
  return g_steal_pointer(&best);
}

guint8 *
qs_find_cheapest_assignment(QsSearchSpace *space, const QsJob *job, GError **error)
{
  double cost;
  g_autofree guint8 *best = qs_find_cheapest_plain_assignment(space, &cost, job, error);
  GreedySearch search = {space, best, cost, TRUE};

  if (!best)
    return NULL;
  if (space->objective == QS_MINIMIZE_LATENCY && memchr(best, QS_PRECISION_KEEP, space->n_groups) &&
      !try_stretches(&search, job, error))
    return NULL;
  for (guint round = 0; search.changed && round < MAX_ROUNDS; round++)
    if (!run_round(&search, round, job, error))
      return NULL;
  return g_steal_pointer(&best);
}
