/* Questions that many passes ask of a graph. */
#pragma once

#include "core/graph/geometry.h"
#include "core/graph/ops.h"
#include "core/graph/qdq.h"

/* The only consumer of @value if that is the known operator @op. Returns: (nullable) */
QsNode *qs_only_consumer_if(const QsValue *value, const char *op);
/* The producer of @value if it is @op, and only one node reads it. Returns: (nullable) */
QsNode *qs_private_producer(const QsValue *value, const char *op);
/* The Q that is the only consumer of @value, and quantizes it. Returns: (nullable) */
QsNode *qs_only_q(const QsValue *value);
/* Any Q that quantizes @value. Returns: (nullable) */
QsNode *qs_any_q(const QsValue *value);
/* The other input of a node with two. */
QsValue *qs_other_input(const QsNode *node, const QsValue *value);

/* The number in a constant with one element; NaN for any other @value (nullable). */
double qs_scalar_of(const QsValue *value);

/* Whether a Q or DQ has one constant scale, and one constant zero point or none. */
gboolean qs_has_scalar_params(const QsNode *node);
/* Whether two Q or DQ nodes have scalar parameters and agree in them and in their type. */
gboolean qs_same_params(const QsNode *a, const QsNode *b);
gboolean qs_zero_points_differ(const QsQuantParams *params);
/* The real numbers at the ends of the range of a Q or DQ with scalar parameters. */
void qs_get_real_range(const QsNode *node, float *low, float *high);

/* Whether @node (nullable) is a Resize that only copies elements. */
gboolean qs_resize_moves_data(const QsNode *node);
/* Whether @node is an AveragePool that counts its padding, and whose last window may reach beyond
 * that. ONNX Runtime's integer kernel counts that part too. */
gboolean qs_pool_overhangs(const QsNode *node);
/* The axis of a layer's weights that its output channels lie on; -1 if they have none. */
int qs_output_channel_axis(const QsNode *layer);

/* Whether each value's numbers depend on the samples, and not only on their shapes.
 * Returns: (transfer full): by handle */
guint8 *qs_find_data_dependence(const QsGraph *graph);

/* Whether @q gives the same integers without the Relu or Clip @clamp. Both may be NULL. */
gboolean qs_q_implies_clamp(const QsNode *q, const QsNode *clamp);

/* Whether @node (nullable) is a convolution or matrix product that computes on floats. */
gboolean qs_node_is_float_layer(const QsNode *node);
/* Whether it is, and has constant weights as its second input. */
gboolean qs_has_weights(const QsNode *node);
/* Whether the Transpose of a matrix changes anything. */
gboolean qs_transpose_swaps_matrix(const QsNode *transpose);
/* The Relu or Clip that is the only consumer of the node's output. Returns: (nullable) */
QsNode *qs_following_clamp(const QsNode *node);
/* The Add of one constant for each column that alone reads a MatMul. Returns: (nullable) */
QsNode *qs_following_bias(const QsNode *node);
/* Whether the node's output only holds numbers of its first input. */
gboolean qs_passes_numbers_on(const QsNode *node);
/* Whether @node (nullable) is a known operator among the NULL-terminated @ops. */
gboolean qs_node_is_one_of(const QsNode *node, const char *const *ops);
/* Whether @node (nullable) is a Relu, Clip or BatchNormalization, which belong to the operator
 * before them. */
gboolean qs_node_is_clamp_or_norm(const QsNode *node);

/* For the Mul of x * Sigmoid(x), the Sigmoid that only it reads. Returns: (nullable) */
QsNode *qs_find_silu_sigmoid(const QsNode *mul);
