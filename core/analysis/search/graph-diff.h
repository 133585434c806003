/* Which parts of two graphs compute the same. Both are a target's graphs of one model. */
#pragma once

#include "core/graph/graph.h"

typedef struct {
  const QsGraph *base;
  const QsGraph *variant;
  const guint8 *base_varies; /* by handle: the value depends on a feed */
  const guint8 *variant_varies;
} QsGraphPair;

/* Returns: (transfer full): by a value's handle: whether it depends on a feed */
guint8 *qs_find_varying_values(const QsGraph *graph);

/* From the feeds on. Returns: (transfer container): for each value of the variant, the value of
 * the base that always holds the same numbers, or NULL */
const QsValue **qs_match_upstream(const QsGraphPair *pair);

/* From the outputs back, a node at a time. @twins: for each value of the base, the variant's value
 * that takes its place. Returns TRUE, and enters the inputs of the base's @node there, if the same
 * function makes the twins of its outputs. */
gboolean qs_match_downstream(const QsGraphPair *pair, const QsNode *node, const QsValue **twins);
