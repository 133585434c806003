/* Whether the Q and DQ nodes around a node make it quantized. */
#include "core/quantize/quantizer.h"

/* Exporters leave a Transpose or two between a weight's DQ and its layer. */
#define MAX_MOVES_FROM_DQ 4

gboolean
qs_comes_from_dq(const QsValue *value)
{
  for (guint i = 0;
       i < MAX_MOVES_FROM_DQ && value && qs_node_has_flag(value->producer, QS_OP_MOVES_DATA); i++)
    value = qs_node_input(value->producer, 0);
  return qs_value_dq(value) != NULL;
}

static gboolean
reads_quantized_data(const QsNode *node)
{
  gboolean any = FALSE;

  for (guint i = 0; i < node->inputs->len; i++) {
    const QsValue *input = qs_node_input(node, i);
    if (!input || !qs_node_input_has_main_type(node, i))
      continue;
    if (!qs_value_dq(input) && !qs_value_data(input))
      return FALSE;
    any |= qs_value_dq(input) != NULL;
  }
  return any;
}

static gboolean
is_quantized(const QsNode *node)
{
  const QsNode *clamp = qs_following_clamp(node);

  if (qs_node_is_layer(node))
    return qs_comes_from_dq(qs_node_input(node, 0)) && qs_comes_from_dq(qs_node_input(node, 1));
  return reads_quantized_data(node) && qs_any_q(qs_node_output(clamp ? clamp : node, 0));
}

/* A clamp or BatchNormalization between a quantized operator and its Q belongs to that operator. */
static gboolean
ends_quantized_group(const QsNode *node)
{
  const QsNode *before = qs_node_input(node, 0) ? qs_node_input(node, 0)->producer : NULL;

  if (qs_node_is(node, "BatchNormalization"))
    return qs_node_is(before, "Conv") && qs_value_only_consumer(qs_node_output(before, 0)) &&
           is_quantized(before);
  return before && before->info && qs_following_clamp(before) == node &&
         qs_any_q(qs_node_output(node, 0)) && !qs_node_has_flag(before, QS_OP_CONVERTS) &&
         is_quantized(before);
}

gboolean
qs_node_is_in_qdq_group(const QsNode *node)
{
  return qs_node_takes_precision(node) && (is_quantized(node) || ends_quantized_group(node));
}
