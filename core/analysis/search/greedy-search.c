#include "core/analysis/search/greedy-search.h"

#include "core/graph/ops.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* Shares of the cost that a change must save. A coarser precision has to be worth its error; and
 * a finer one has to be worth its lines in the config, and more than the error of a measurement. */
#define LEAST_GAIN_IF_COARSER 0.01
#define LEAST_GAIN_IF_FINER 0.003
/* A product of two activations packs both in each run, and runtimes differ in how fast. In ONNX
 * Runtime, MiniLM's attention gains nothing from INT8 where our kernels gain 1 to 2%. */
#define LEAST_GAIN_WITHOUT_WEIGHTS 0.04
#define MAX_ROUNDS 2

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

static double
find_least_gain(const QsSearchGroup *group, QsPrecision from, QsPrecision to)
{
  if (qs_precision_rank(to) > qs_precision_rank(from))
    return LEAST_GAIN_IF_FINER;
  return qs_node_is_layer(group->node) && group->implied != QS_PRECISION_INT8
             ? LEAST_GAIN_WITHOUT_WEIGHTS
             : LEAST_GAIN_IF_COARSER;
}

/* Groups of one kind change together, since they gain or lose alike. */
static gboolean
try_kind(GreedySearch *search, guint first, QsPrecision precision, const QsJob *job, GError **error)
{
  QsSearchSpace *space = search->space;
  g_autofree guint8 *assignment = g_memdup2(search->assignment, space->n_groups);
  double least_gain = find_least_gain(&space->groups[first], assignment[first], precision);

  for (guint i = first; i < space->n_groups; i++)
    if (space->groups[i].kind == space->groups[first].kind &&
        qs_search_group_offers(&space->groups[i], precision))
      assignment[i] = precision;

  double cost = qs_search_space_cost(space, assignment, job, error);
  if (cost < search->cost * (1 - least_gain)) {
    memcpy(search->assignment, assignment, space->n_groups);
    search->cost = cost;
    search->changed = TRUE;
  }
  return !isnan(cost);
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
qs_find_cheapest_assignment(QsSearchSpace *space, const QsJob *job, GError **error)
{
  static const QsPrecision starts[] = {QS_PRECISION_DYNAMIC, QS_PRECISION_INT8};
  g_autofree guint8 *best = g_new0(guint8, space->n_groups + 1);
  GreedySearch search = {space, best, INFINITY, TRUE};

  for (guint i = 0; i < G_N_ELEMENTS(starts); i++) {
    g_autofree guint8 *assignment = qs_search_space_dup_uniform_assignment(space, starts[i]);
    double cost = qs_search_space_cost(space, assignment, job, error);
    if (isnan(cost))
      return NULL;
    if (cost < search.cost * (1 + LEAST_GAIN_IF_FINER)) {
      memcpy(best, assignment, space->n_groups);
      search.cost = cost;
    }
  }
  for (guint round = 0; search.changed && round < MAX_ROUNDS; round++)
    if (!run_round(&search, round, job, error))
      return NULL;
  return g_steal_pointer(&best);
}
