/* WeightBiasQuantization: a layer between a DQ and a Q has its float weights and bias quantized,
 * whether or not the model's author meant to leave it in float. */
#include "core/targets/ort/ort.h"

#include "core/passes/common/constants.h"

static gboolean
reaches_q(const QsNode *node)
{
  const QsNode *next = qs_value_only_consumer(qs_node_output(node, 0));

  while (qs_node_is_clamp(next))
    next = qs_value_only_consumer(qs_node_output(next, 0));
  return qs_node_is_q(next);
}

static gboolean
is_float_initializer(const QsValue *value)
{
  return value->initializer && value->type.dtype == QS_DTYPE_F32;
}

static gboolean
scales_suit_bias(const QsNode *node, const QsNode *weights_dq, const QsValue *bias)
{
  QsQuantParams params;

  if (!qs_node_get_quant_params(weights_dq, &params) || params.block_size > 0)
    return FALSE;
  return params.axis < 0 || (params.axis == qs_output_channel_axis(node) &&
                             params.scale->count == bias->initializer->count);
}

static gboolean
quantize_layer(QsPassContext *context, QsNode *node)
{
  if (!qs_node_is(node, "Conv") && !qs_node_is(node, "ConvTranspose") && !qs_node_is(node, "Gemm"))
    return FALSE;

  QsValue *weights = qs_node_input(node, 1);
  QsValue *bias = qs_node_input(node, 2);
  QsEncoding input;
  if (!qs_node_get_encoding(qs_value_dq(qs_node_input(node, 0)), &input) || !reaches_q(node) ||
      (bias && (!is_float_initializer(bias) || bias->type.shape.rank != 1)))
    return FALSE;

  if (qs_value_dq(weights)) {
    if (!bias || !scales_suit_bias(node, qs_value_dq(weights), bias))
      return FALSE;
  } else {
    float min, max;
    if (!is_float_initializer(weights) || !qs_measure_constant(weights, &min, &max, NULL))
      return FALSE;
    qs_encode_constant(node, 1, QS_DTYPE_S8, qs_encoding_for_range(min, max, QS_DTYPE_S8));
    if (!bias)
      return TRUE;
  }
  qs_quantize_bias(node, NULL);
  return TRUE;
}

const QsPass qs_ort_quantize_weights = {"WeightBiasQuantization", quantize_layer};
