/* An Einsum's equation, resolved against its inputs' shapes. */
#pragma once

#include "core/graph/graph.h"

/* For each axis of a tensor, the number of its index. */
typedef struct {
  int rank;
  int indices[QS_MAX_RANK];
} QsSubscripts;

#define QS_MAX_EINSUM_INPUTS 16

typedef struct {
  QsShape sizes; /* of each index */
  QsSubscripts inputs[QS_MAX_EINSUM_INPUTS];
  QsSubscripts output;
} QsEinsum;

/* For the inputs of @node, whose ranks are known. Returns FALSE when @equation is malformed, does
 * not fit them, or has more indices than a tensor has axes. */
gboolean qs_einsum_parse(const char *equation, const QsNode *node, QsEinsum *einsum);

QsShape qs_einsum_output_shape(const QsEinsum *einsum);
