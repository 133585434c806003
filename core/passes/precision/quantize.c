/* Activations are uint8 with one scale, which every target fuses; weights are int8 by channel. */
#include "core/passes/precision/precision-private.h"

#include "core/passes/group.h"
#include "core/passes/precision/constants.h"

#include <math.h>

static gboolean
is_usable(const QsNode *conversion)
{
  QsEncoding encoding;

  return qs_node_get_encoding(conversion, &encoding) &&
         qs_dtype_is_8bit(qs_node_quantized_dtype(conversion));
}

/* The output of a DQ that already follows a Q of @value. Returns: (nullable) */
static QsValue *
find_pair(const QsValue *value)
{
  const QsNode *q = qs_any_q(value);
  const QsValue *integers = is_usable(q) ? qs_node_output(q, 0) : NULL;

  for (guint i = 0; integers && i < integers->uses->len; i++)
    if (qs_node_is_dq(qs_value_use(integers, i).node))
      return qs_node_output(qs_value_use(integers, i).node, 0);
  return NULL;
}

static QsEncoding
choose_encoding(const QsTuning *tuning, const QsValue *value)
{
  const QsRange *range = qs_tuning_range(tuning, value);

  tuning->tuned->uses_ranges = TRUE;
  if (!range) {
    tuning->tuned->needs_calibration |= tuning->calibration == NULL;
    return qs_encoding_for_range(0, 1, QS_DTYPE_U8);
  }
  /* ONNX Runtime's integer Softmax is right only when the scale's inverse is whole. */
  if (qs_node_is(value->producer, "Softmax") && range->max > 0 && range->max <= 1)
    return (QsEncoding){exp2f(ceilf(log2f(fmaxf(range->max, 0x1p-16f)))) / 256, 0};
  return qs_encoding_for_range(range->min, range->max, QS_DTYPE_U8);
}

static void
add_pair(const QsTuning *tuning, const QsNode *owner, QsValue *value, QsValue *result)
{
  QsGraph *graph = owner->graph;
  QsEncoding encoding = choose_encoding(tuning, value);
  QsValue *integers = qs_add_twin(graph, value, "_quantized");
  QsValue *inputs[] = {
      value,
      qs_graph_add_constant(graph, value->name, "_scale",
                            qs_tensor_new_scalar(QS_DTYPE_F32, encoding.scale)),
      qs_graph_add_constant(graph, value->name, "_zero_point",
                            qs_tensor_new_scalar(QS_DTYPE_U8, encoding.zero_point)),
      NULL};

  qs_add_conversion_like(qs_add_op(owner, "QuantizeLinear", inputs, integers), owner,
                         "DequantizeLinear", integers, result);
}

static void
quantize_activation(const QsTuning *tuning, QsNode *node, guint slot)
{
  QsValue *input = qs_node_input(node, slot);
  QsValue *rounded = is_usable(qs_value_dq(input)) ? input : find_pair(input);

  if (!rounded) {
    rounded = qs_add_twin(node->graph, input, "_dequantized");
    add_pair(tuning, node, input, rounded);
  }
  qs_node_set_input(node, slot, rounded);
}

static gboolean
is_stored_in_8_bits(const QsValue *weight)
{
  return qs_value_dq(weight) && qs_dtype_is_8bit(qs_node_quantized_dtype(qs_value_dq(weight)));
}

static gboolean
quantize_inputs(const QsTuning *tuning, QsNode *node, GError **error)
{
  gboolean is_layer = qs_node_has_flag(node, QS_OP_CONVOLVES | QS_OP_MULTIPLIES_MATRICES);
  /* Without an integer kernel, a constant gains nothing from being rounded. */
  gboolean rounds_constants = is_layer || qs_integer_form(node) || qs_passes_numbers_on(node);

  for (guint slot = 0; slot < (is_layer ? 2 : node->inputs->len); slot++) {
    QsValue *input = qs_node_input(node, slot);
    if (!input || !qs_node_input_has_main_type(node, slot))
      continue;
    if (!qs_value_is_weight(input))
      quantize_activation(tuning, node, slot);
    else if (rounds_constants && !is_stored_in_8_bits(input) &&
             !(is_layer && slot == 1 ? qs_quantize_weights(node, tuning->limit_weight_pairs, error)
                                     : qs_quantize_constant(node, slot, QS_DTYPE_U8, error)))
      return FALSE;
  }
  return !is_layer || qs_quantize_bias(node, error);
}

/* All that read @output then read it through the one pair, so that the producer can fuse. */
static void
quantize_output(const QsTuning *tuning, const QsNode *node, QsValue *output)
{
  const QsNode *input_dq = qs_passes_numbers_on(node) ? qs_value_dq(qs_node_input(node, 0)) : NULL;
  QsValue *rounded = find_pair(output);

  if (rounded) {
    for (guint i = output->uses->len; i-- > 0;) {
      QsUse use = qs_value_use(output, i);
      if (!qs_node_is_q(use.node) && use.slot != QS_SLOT_CAPTURED)
        qs_node_set_input(use.node, use.slot, rounded);
    }
  } else if (!qs_only_q(output)) {
    QsValue *real = qs_detach_from_producer(output, "_unquantized");
    if (is_usable(input_dq))
      qs_add_pair_like(input_dq, node, real, output);
    else
      add_pair(tuning, node, real, output);
  }
}

static gboolean
is_newly_int8(const QsTuning *tuning, const QsNode *node)
{
  return qs_tuning_decision(tuning, node).wanted == QS_PRECISION_INT8;
}

/* An integer product can give floats, so the model's last layer need not round its results. */
static gboolean
gives_final_floats(const QsNode *node, const QsValue *output)
{
  return qs_node_has_flag(node, QS_OP_MULTIPLIES_MATRICES) && output->is_output &&
         output->uses->len == 0;
}

gboolean
qs_tuning_quantize(QsTuning *tuning, GError **error)
{
  QS_FOR_EACH_NODE (node, tuning->tuned->graph) {
    if (!is_newly_int8(tuning, node))
      continue;

    const QsNode *before = qs_node_input(node, 0)->producer;
    gboolean ends_group = is_newly_int8(tuning, before) && qs_following_clamp(before) == node;
    if (!qs_job_check(tuning->job, error) || (!ends_group && !quantize_inputs(tuning, node, error)))
      return FALSE;
    if (is_newly_int8(tuning, qs_following_clamp(node)))
      continue;

    for (guint slot = 0; slot < node->outputs->len; slot++) {
      QsValue *output = qs_node_output(node, slot);
      if (output && output->type.dtype == QS_DTYPE_F32 && !gives_final_floats(node, output))
        quantize_output(tuning, node, output);
    }
  }
  return TRUE;
}
