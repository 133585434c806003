/* What the tuner may choose, and what each choice costs.
 *
 * A mix is a QsPrecision for each unit, a byte each. Nodes outside the units are pinned, or get
 * what “default: int8” gives them. */
#pragma once

#include "core/analysis/tuning/step-times.h"
#include "core/analysis/tuning/tune.h"
#include "core/analysis/tuning/variant.h"

typedef struct {
  const QsNode *node;
  /* It is no layer, and has INT8 only from its neighbours. Its choices are KEEP, for that, and
   * FP32. */
  gboolean follows;
  guint choices;       /* a bit for each QsPrecision */
  QsPrecision implied; /* the choice that needs no entry in the config */
  GQuark kind;         /* shared by units of the same operator and shapes */
} QsUnit;

typedef struct {
  double latency_ms;
  guint64 n_bytes;
  double cost; /* what is minimized; about 1 for the model with only its pins */
} QsPrice;

typedef struct {
  const QsModel *model;
  QsObjective objective;
  QsConfig *pins; /* with “default: keep” */
  const GPtrArray *feeds;
  QsUnit *units;
  guint n_units;
  GPtrArray *pinned; /* of QsNode */
  QsStepTimes *times;
  QsPrice unit_price; /* of @pins */
  GHashTable *prices; /* from a mix, as GBytes */
} QsSpace;

/* @config: calibrated. @feeds: a sample, for its shapes; it must outlive the result.
 * Returns: (transfer full) */
QsSpace *qs_space_new(const QsModel *model, const QsConfig *config, const GPtrArray *feeds,
                      const QsTuneOptions *options, const QsJob *job, GError **error);
void qs_space_free(QsSpace *space);

static inline gboolean
qs_unit_offers(const QsUnit *unit, QsPrecision precision)
{
  return (unit->choices >> precision & 1) != 0;
}

/* Whether any unit does. */
gboolean qs_space_offers(const QsSpace *space, QsPrecision precision);

/* FP32 is 3, then FP16, dynamic INT8, and INT8 or following with 0. */
int qs_precision_fineness(QsPrecision precision);

/* Each unit gets what “default: @precision” would give it. Returns: (transfer full) */
guint8 *qs_space_dup_uniform_mix(const QsSpace *space, QsPrecision precision);
/* The pins, and a line for each node that departs from INT8. Returns: (transfer full) */
QsConfig *qs_space_dup_config(const QsSpace *space, const guint8 *mix);

/* Returns: the cost */
double qs_space_weigh(const QsSpace *space, double latency_ms, guint64 n_bytes);
gboolean qs_space_price_variant(QsSpace *space, const QsVariant *variant, QsPrice *price,
                                const QsJob *job, GError **error);
/* The same, remembered. Returns: the cost; NAN on an error */
double qs_space_cost(QsSpace *space, const guint8 *mix, const QsJob *job, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsSpace, qs_space_free)
