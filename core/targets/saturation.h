/* On AVX2 without VNNI, ONNX Runtime multiplies uint8 by int8 with vpmaddubsw, which clamps the sum
 * of each two neighbouring products to int16. See docs/reference/saturation.md. */
#pragma once

#include "core/graph/graph.h"

/* An integer attribute that asks our runtime to saturate as that one does. It is never exported. */
#define QS_ATTR_SATURATES "quantscope.saturates"

/* The input slots of an integer product; 0 for one that it does not have. */
typedef struct QsProductSlots {
  const char *op;
  guint weights, scale, zero_point;
  guint integer_bias;
  /* (nullable): an LSTM's second weights, which must have the type of its first. */
  const struct QsProductSlots *next;
} QsProductSlots;

/* Returns: (nullable): NULL unless @node is or holds an integer convolution or matrix product */
const QsProductSlots *qs_product_slots(const QsNode *node);

/* Whether @node, of a target's graph, runs on those kernels. */
gboolean qs_node_pairs_products(const QsNode *node);
/* Whether some input would saturate those kernels if they ran @layer, a convolution or matrix
 * product of floats or integers, with the 8-bit @weights. Reads the weights. */
gboolean qs_weights_can_saturate(const QsNode *layer, const QsValue *weights);
/* Whether @node, or one in its subgraphs, runs on those kernels with such weights. */
gboolean qs_node_can_saturate(const QsNode *node);
/* Sets QS_ATTR_SATURATES on @node and those in its subgraphs, where they run on those kernels. */
void qs_node_mark_saturation(QsNode *node);
void qs_graph_mark_saturation(QsGraph *graph);

/* Weights as [outer][channel][inner], where the channels are those of the output. */
typedef struct {
  gsize outer, n_channels, inner;
  gsize depth;    /* the products in one sum; outer * inner is a multiple of it */
  gsize n_pixels; /* a sum takes inner, which is [input channel][pixel], pixel by pixel */
} QsSumLayout;

/* @layer: a convolution or matrix product, of floats or integers. FALSE for empty weights. */
gboolean qs_lay_out_sums(const QsNode *layer, const QsShape *weights, QsSumLayout *layout);

/* Two int8 weights whose sum is no further from 0 are safe for every input. */
#define QS_SAFE_PAIR_SUM 128

typedef struct {
  gint16 low, high;
} QsPairRange;

/* @ranges: (out): for each channel of @weights, the range of 0 and its pairs' sums */
void qs_measure_pairs(const gint8 *weights, const QsSumLayout *layout, QsPairRange *ranges);
