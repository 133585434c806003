/* Quantizing a node's constant inputs. Each becomes integers behind a DQ of its own, and the
 * constant stays as it is for its other readers. They fail only when weights cannot be read. */
#pragma once

#include "core/passes/edit.h"

/* @scale, or 1 in place of one that is zero, subnormal, infinite or NaN. */
float qs_usable_scale(double scale);
/* The float32 numbers of a weight, loaded. Returns: (transfer full) */
QsTensor *qs_load_real_weight(QsValue *value, GError **error);

/* The encoding of @dtype that covers @min, @max and zero. Its scale is always usable. */
QsEncoding qs_encoding_for_range(float min, float max, QsDtype dtype);

/* The smallest and largest of a float constant's numbers. */
gboolean qs_measure_constant(QsValue *value, float *min, float *max, GError **error);

/* One scale and zero point for the whole of input @slot, which can be read. */
void qs_encode_constant(QsNode *node, guint slot, QsDtype dtype, QsEncoding encoding);

/* @scales: one, or one for each number. Returns: (transfer full): int32 */
QsTensor *qs_round_bias(const QsTensor *real, const QsTensor *scales);

/* A layer's bias, as int32 with the scale of the products. Input and weights come from DQs.
 * A MatMul's is in the Add behind it. Leaves a bias alone that is not one number for each output
 * channel. */
gboolean qs_quantize_bias(QsNode *layer, GError **error);
/* The SQNR in dB that the bias would keep: infinite if it stays exact, NAN if it is left alone. */
double qs_measure_bias_rounding(const QsNode *layer);
