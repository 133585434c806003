#include "core/analysis/tuning/ladder.h"

#include <math.h>

#define N_PRECISIONS (QS_PRECISION_DYNAMIC + 1)
/* Stands for an overflow. */
#define MAX_NOISE 1e10
/* A move that is free still counts as this costly, so that the noisiest of those comes first. */
#define LEAST_COST 1e-4
/* Raising a unit changes the conversions of so many before and after it. */
#define REACH 2

typedef struct {
  guint unit;
  QsPrecision from, to;
} Move;

struct QsLadder {
  QsSpace *space;
  guint8 *bottom;
  guint8 *top;   /* after all of @moves */
  GArray *moves; /* of Move */
  /* By unit and precision. An extra cost is NAN until it is known. */
  double (*noise)[N_PRECISIONS];
  double (*extra_cost)[N_PRECISIONS];
};

static gboolean
is_measured(const QsUnit *unit, QsPrecision cheapest, QsPrecision precision)
{
  return !unit->follows && precision != QS_PRECISION_FP32 && qs_unit_offers(unit, precision) &&
         qs_precision_fineness(precision) >= qs_precision_fineness(cheapest);
}

guint
qs_ladder_count_trials(const QsSpace *space, const guint8 *cheapest)
{
  guint count = 0;

  for (guint i = 0; i < space->n_units; i++)
    for (QsPrecision precision = 0; precision < N_PRECISIONS; precision++)
      count += is_measured(&space->units[i], cheapest[i], precision);
  return count;
}

static gboolean
measure_noise(QsLadder *ladder, const QsSweep *sweep, const QsJob *job, GError **error)
{
  const QsSpace *space = ladder->space;
  g_autoptr(GPtrArray) configs = g_ptr_array_new_with_free_func((GDestroyNotify)qs_config_free);
  g_autoptr(GPtrArray) places = g_ptr_array_new();

  g_ptr_array_add(configs, qs_config_dup_all_float(space->pins));
  for (guint i = 0; i < space->n_units; i++) {
    for (QsPrecision precision = 0; precision < N_PRECISIONS; precision++) {
      if (!is_measured(&space->units[i], ladder->bottom[i], precision))
        continue;
      QsConfig *config = qs_config_copy(configs->pdata[0]);
      qs_config_set_node(config, ((const QsNode *)space->units[i].nodes->pdata[0])->id, precision);
      g_ptr_array_add(configs, config);
      g_ptr_array_add(places, &ladder->noise[i][precision]);
    }
  }

  g_autofree QsSweepResult *results = qs_sweep(sweep, configs, job, error);
  for (guint i = 0; results && i < places->len; i++)
    *(double *)places->pdata[i] = fmin(pow(10, -results[i + 1].sqnr_db / 10), MAX_NOISE);
  return results != NULL;
}

static void
forget_costs(QsLadder *ladder, guint first, guint end)
{
  for (guint i = first; i < MIN(end, ladder->space->n_units); i++)
    for (QsPrecision precision = 0; precision < N_PRECISIONS; precision++)
      ladder->extra_cost[i][precision] = NAN;
}

QsLadder *
qs_ladder_new(QsSpace *space, const guint8 *cheapest, const QsSweep *sweep, const QsJob *job,
              GError **error)
{
  g_autoptr(QsLadder) ladder = g_new(QsLadder, 1);

  *ladder = (QsLadder){space,
                       g_memdup2(cheapest, space->n_units + 1),
                       g_memdup2(cheapest, space->n_units + 1),
                       g_array_new(FALSE, FALSE, sizeof(Move)),
                       g_malloc0_n(space->n_units + 1, sizeof *ladder->noise),
                       g_malloc0_n(space->n_units + 1, sizeof *ladder->extra_cost)};
  forget_costs(ladder, 0, space->n_units);
  return measure_noise(ladder, sweep, job, error) ? g_steal_pointer(&ladder) : NULL;
}

void
qs_ladder_free(QsLadder *ladder)
{
  g_free(ladder->extra_cost);
  g_free(ladder->noise);
  g_array_unref(ladder->moves);
  g_free(ladder->top);
  g_free(ladder->bottom);
  g_free(ladder);
}

double
qs_ladder_noise(const QsLadder *ladder, const guint8 *mix)
{
  double sum = 0;

  for (guint i = 0; i < ladder->space->n_units; i++)
    sum += ladder->noise[i][mix[i]];
  return sum;
}

/* Returns: what giving @unit that @precision adds to the cost of @mix; NAN on an error */
static double
price_change(QsLadder *ladder, guint8 *mix, guint unit, QsPrecision precision, const QsJob *job,
             GError **error)
{
  QsPrecision old = mix[unit];
  double before = qs_space_cost(ladder->space, mix, job, error);

  mix[unit] = precision;
  double after = isnan(before) ? NAN : qs_space_cost(ladder->space, mix, job, error);
  mix[unit] = old;
  return after - before;
}

/* A move whose cost is not known counts as free, so it is priced before a worse one is taken. */
static Move
find_best_move(const QsLadder *ladder)
{
  Move best = {G_MAXUINT};
  double best_ratio = 0;

  for (guint i = 0; i < ladder->space->n_units; i++) {
    QsPrecision from = ladder->top[i];
    for (QsPrecision to = 0; to < N_PRECISIONS; to++) {
      if (!qs_unit_offers(&ladder->space->units[i], to) ||
          qs_precision_fineness(to) <= qs_precision_fineness(from))
        continue;
      double ratio = (ladder->noise[i][from] - ladder->noise[i][to]) /
                     fmax(ladder->extra_cost[i][to], LEAST_COST);
      if (ratio > best_ratio) {
        best_ratio = ratio;
        best = (Move){i, from, to};
      }
    }
  }
  return best;
}

static gboolean
climb(QsLadder *ladder, double max_noise, const QsJob *job, GError **error)
{
  Move move;

  while (qs_ladder_noise(ladder, ladder->top) > max_noise &&
         (move = find_best_move(ladder)).unit != G_MAXUINT) {
    double *extra_cost = &ladder->extra_cost[move.unit][move.to];
    if (isnan(*extra_cost)) {
      *extra_cost = price_change(ladder, ladder->top, move.unit, move.to, job, error);
      if (isnan(*extra_cost))
        return FALSE;
      continue;
    }
    ladder->top[move.unit] = move.to;
    g_array_append_val(ladder->moves, move);
    forget_costs(ladder, move.unit - MIN(move.unit, REACH), move.unit + REACH + 1);
  }
  return TRUE;
}

guint8 *
qs_ladder_find(QsLadder *ladder, double max_noise, const QsJob *job, GError **error)
{
  g_autofree guint8 *mix = g_memdup2(ladder->bottom, ladder->space->n_units + 1);
  guint n_moves = 0;

  if (!climb(ladder, max_noise, job, error))
    return NULL;
  while (n_moves < ladder->moves->len && qs_ladder_noise(ladder, mix) > max_noise) {
    Move move = g_array_index(ladder->moves, Move, n_moves++);
    mix[move.unit] = move.to;
  }

  /* The last move may have gone further than needed, which leaves room to take back earlier ones.
   */
  while (n_moves-- > 0) {
    Move move = g_array_index(ladder->moves, Move, n_moves);
    const double *noise = ladder->noise[move.unit];
    if (mix[move.unit] != move.to ||
        qs_ladder_noise(ladder, mix) + noise[move.from] - noise[move.to] > max_noise)
      continue;

    double change = price_change(ladder, mix, move.unit, move.from, job, error);
    if (isnan(change))
      return NULL;
    if (change < -LEAST_COST)
      mix[move.unit] = move.from;
  }
  return g_steal_pointer(&mix);
}
