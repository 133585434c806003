/* How the weights of a layer or a table are cut into blocks. */
#pragma once

#include "core/config/quant-options.h"
#include "core/graph/precision.h"
#include "core/quantize/numerics/blocks.h"

/* Of a MatMulNBits: ONNX Runtime then rounds the input to 8 bits in blocks, and multiplies
 * integers. */
#define QS_FASTEST_ACCURACY_LEVEL 4

/* Whether @node is a product with a plain matrix, as its second operand. */
gboolean qs_node_multiplies_by_matrix(const QsNode *node);

/* @node: such a product, or a Gather from a table */
QsBlockLayout qs_find_block_layout(const QsNode *node, QsPrecision precision,
                                   const QsQuantOptions *options);

/* Whether samples can tell how best to round the weights of @node, which is of a source graph. */
gboolean qs_node_takes_feedback(const QsNode *node);
