/* Quantizing a node's constant inputs. Each becomes integers behind a DQ of its own, and the
 * constant stays as it is for its other readers. They fail only when weights cannot be read. */
#pragma once

#include "core/passes/edit.h"

/* The encoding of @dtype that covers @min, @max and zero. Its scale is always usable. */
QsEncoding qs_encoding_for_range(float min, float max, QsDtype dtype);

/* The smallest and largest of a float constant's numbers. */
gboolean qs_measure_constant(QsValue *value, float *min, float *max, GError **error);

/* One scale and zero point for the whole of input @slot. */
gboolean qs_quantize_constant(QsNode *node, guint slot, QsDtype dtype, GError **error);

/* A layer's weights, as symmetric int8 with a scale for each output channel where the opset
 * allows. The input must come from its DQ already: scales are widened until the bias fits int32.
 * @limit_pairs: widen them too until no pair of products can overflow int16. */
gboolean qs_quantize_weights(QsNode *layer, gboolean limit_pairs, GError **error);

/* A layer's bias, as int32 with the scale of the products. Input and weights come from DQs.
 * Leaves a bias alone that is not one number for each output channel. */
gboolean qs_quantize_bias(QsNode *layer, GError **error);
/* The SQNR in dB that the bias would keep: infinite if it stays exact, NAN if it is left alone. */
double qs_measure_bias_rounding(const QsNode *layer);
