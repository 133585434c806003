/* Which nodes a target's uint8 x int8 kernels get wrong on AVX2, and the cure. */
#pragma once

#include "core/analysis/findings/saturating-nodes.h"
#include "core/analysis/inspect.h"

typedef enum {
  QS_CURE_UINT8,   /* keeps the values; slower */
  QS_CURE_RESCALE, /* keeps the speed; rounds the weights anew */
} QsSaturationCure;

/* Accepts @cure for each node that can saturate or, with @data, that does.
 * @data: (nullable). @n_added: (out) (optional)
 * Returns: (transfer full): a copy of @config with those repairs */
QsConfig *qs_cure_saturation(QsModel *model, const QsConfig *config, QsSaturationCure cure,
                             const QsInspectData *data, guint *n_added, const QsJob *job,
                             GError **error);

/* How many nodes can saturate on the config's target. */
gboolean qs_count_saturating_nodes(const QsModel *model, const QsConfig *config, guint *count,
                                   const QsJob *job, GError **error);
