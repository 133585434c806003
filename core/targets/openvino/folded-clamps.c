/* Quantizers remove a Relu, or a Clip from 0, and give the Q behind it a range that starts at 0.
 * The file keeps no other trace of it. */
#include "core/targets/openvino/openvino.h"

static gboolean
starts_at_zero(const QsNode *conversion)
{
  float low, high;

  qs_get_real_range(conversion, &low, &high);
  return low == 0;
}

static gboolean
is_weighted(const QsNode *node)
{
  return qs_node_is_layer(node) ||
         (node && node->info && g_str_has_suffix(node->op, "Normalization"));
}

static gboolean
is_signed_term(QsValue *term)
{
  const QsNode *source = qs_value_skip_qdq(term)->producer;

  return (is_weighted(source) || qs_node_is(source, "Add")) &&
         !(qs_value_dq(term) && starts_at_zero(qs_value_dq(term)));
}

/* Behind other operators, as in Erf + 1 or a variance, such a range is mostly what the numbers
 * have anyway. */
gboolean
qs_q_stands_for_clamp(const QsNode *q)
{
  const QsNode *op = qs_node_input(q, 0)->producer;

  return starts_at_zero(q) &&
         (is_weighted(op) || (qs_node_is(op, "Add") && (is_signed_term(qs_node_input(op, 0)) ||
                                                        is_signed_term(qs_node_input(op, 1)))));
}

gboolean
qs_negatives_are_cut_off(const QsNode *node)
{
  float low, high;

  do
    node = qs_value_only_consumer(qs_node_output(node, 0));
  while (qs_node_has_flag(node, QS_OP_MOVES_DATA) || qs_node_is(node, "MaxPool"));
  return qs_node_is_q(node) ? starts_at_zero(node)
                            : qs_node_get_clamp(node, &low, &high) && low >= 0;
}
