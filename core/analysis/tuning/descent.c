#include "core/analysis/tuning/descent.h"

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
  QsSpace *space;
  guint8 *mix;
  double cost;
  gboolean changed;
} Descent;

static gboolean
is_first_of_kind(const QsSpace *space, guint index)
{
  for (guint i = 0; i < index; i++)
    if (space->units[i].kind == space->units[index].kind)
      return FALSE;
  return TRUE;
}

static double
find_least_gain(const QsUnit *unit, QsPrecision from, QsPrecision to)
{
  if (qs_precision_fineness(to) > qs_precision_fineness(from))
    return LEAST_GAIN_IF_FINER;
  return qs_node_is_layer(unit->node) && unit->implied != QS_PRECISION_INT8
             ? LEAST_GAIN_WITHOUT_WEIGHTS
             : LEAST_GAIN_IF_COARSER;
}

/* Units of one kind change together, since they gain or lose alike. */
static gboolean
try_kind(Descent *descent, guint first, QsPrecision precision, const QsJob *job, GError **error)
{
  QsSpace *space = descent->space;
  g_autofree guint8 *mix = g_memdup2(descent->mix, space->n_units);
  double least_gain = find_least_gain(&space->units[first], mix[first], precision);

  for (guint i = first; i < space->n_units; i++)
    if (space->units[i].kind == space->units[first].kind &&
        qs_unit_offers(&space->units[i], precision))
      mix[i] = precision;

  double cost = qs_space_cost(space, mix, job, error);
  if (cost < descent->cost * (1 - least_gain)) {
    memcpy(descent->mix, mix, space->n_units);
    descent->cost = cost;
    descent->changed = TRUE;
  }
  return !isnan(cost);
}

static gboolean
run_round(Descent *descent, guint round, const QsJob *job, GError **error)
{
  const QsSpace *space = descent->space;

  descent->changed = FALSE;
  for (guint i = 0; i < space->n_units; i++) {
    if (!is_first_of_kind(space, i))
      continue;
    if (!qs_job_report(job, (round + (double)i / space->n_units) / MAX_ROUNDS,
                       _("Timing each choice"), error))
      return FALSE;
    for (QsPrecision precision = 0; precision <= QS_PRECISION_DYNAMIC; precision++)
      if (qs_unit_offers(&space->units[i], precision) && precision != descent->mix[i] &&
          !try_kind(descent, i, precision, job, error))
        return FALSE;
  }
  return TRUE;
}

guint8 *
qs_find_cheapest_mix(QsSpace *space, const QsJob *job, GError **error)
{
  static const QsPrecision starts[] = {QS_PRECISION_DYNAMIC, QS_PRECISION_INT8};
  g_autofree guint8 *best = g_new0(guint8, space->n_units + 1);
  Descent descent = {space, best, INFINITY, TRUE};

  for (guint i = 0; i < G_N_ELEMENTS(starts); i++) {
    g_autofree guint8 *mix = qs_space_dup_uniform_mix(space, starts[i]);
    double cost = qs_space_cost(space, mix, job, error);
    if (isnan(cost))
      return NULL;
    if (cost < descent.cost * (1 + LEAST_GAIN_IF_FINER)) {
      memcpy(best, mix, space->n_units);
      descent.cost = cost;
    }
  }
  for (guint round = 0; descent.changed && round < MAX_ROUNDS; round++)
    if (!run_round(&descent, round, job, error))
      return NULL;
  return g_steal_pointer(&best);
}
