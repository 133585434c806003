/* Finds the float weights that rounded ones were made from, in a reference model. They are told by
 * their numbers, since quantizers rename, transpose and fold them. */
#pragma once

#include "core/graph/graph.h"

/* Returns: (transfer full): the candidates, which are opaque */
GPtrArray *qs_reference_weights_new(const QsGraph *reference);

/* The nearest constant whose numbers lie within @step of those of @rounded, which is float32.
 * Returns: (nullable) (transfer full): float32, in the shape of @rounded */
QsTensor *qs_reference_weights_find(const GPtrArray *candidates, const QsTensor *rounded,
                                    float step);
