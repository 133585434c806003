/* Tells the search how long a model would take. */
#pragma once

#include "core/analysis/search/variant.h"

/* An implementation has this as its first member. */
typedef struct QsCostModel QsCostModel;
struct QsCostModel {
  /* Sets @latency_ms for each of @variants. Those that are to be compared are best given together,
   * so that they can be timed in turns. */
  gboolean (*time)(QsCostModel *self, QsVariant *const *variants, guint count, double *latency_ms,
                   const QsJob *job, GError **error);
  void (*free)(QsCostModel *self);
  /* (nullable): what @variant takes at least, by what is known without measuring. */
  double (*find_least_time)(QsCostModel *self, const QsVariant *variant);
};

static inline void
qs_cost_model_free(QsCostModel *cost_model)
{
  cost_model->free(cost_model);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsCostModel, qs_cost_model_free)
