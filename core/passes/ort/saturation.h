/* On AVX2 without VNNI, ONNX Runtime multiplies uint8 by int8 with vpmaddubsw, which clamps the sum
 * of each two neighbouring products to int16. See docs/saturation.md. */
#pragma once

#include "core/graph/graph.h"

/* An integer attribute that asks our runtime to saturate as that one does. It is never exported. */
#define QS_ATTR_SATURATES "quantscope.saturates"

/* The input slots of an integer product; 0 for one that it does not have. */
typedef struct {
  const char *op;
  guint weights, scale, zero_point;
  guint integer_bias;
} QsProductSlots;

/* Returns: (nullable): NULL unless @node is an integer convolution or matrix product */
const QsProductSlots *qs_product_slots(const QsNode *node);

/* Whether @node, of a target's graph, runs on those kernels. */
gboolean qs_node_pairs_products(const QsNode *node);
/* Whether it does, and some input would saturate it. Reads the weights. */
gboolean qs_node_can_saturate(const QsNode *node);
/* Sets QS_ATTR_SATURATES on each node that runs on those kernels. */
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

/* For each channel of the loaded int8 @weights, the range of 0 and its pairs' sums.
 * Returns: (transfer full) */
QsPairRange *qs_measure_pairs(const QsTensor *weights, const QsSumLayout *layout);
