/* Node units: an operator with its DQs and Qs, as ONNX Runtime hands them to a provider. */
#include "core/targets/openvino/openvino.h"

static gboolean
is_data(const QsNode *node, guint slot)
{
  return qs_node_input(node, slot) &&
         (qs_node_input_has_main_type(node, slot) || qs_value_dq(qs_node_input(node, slot))) &&
         !(slot > 0 && qs_node_is(node, "Clip"));
}

static gboolean
input_fits(const QsGroup *group, guint slot)
{
  if (!qs_group_dq(group, slot) || !qs_value_only_consumer(qs_node_input(group->node, slot)))
    return FALSE;

  QsDtype dtype = qs_group_integers(group, slot)->type.dtype;
  QsDtype result = qs_node_quantized_dtype(group->q);
  if (slot == 0 || !group->has_weights)
    return dtype == result;
  return slot == 1 ? result != QS_DTYPE_S8 || dtype == QS_DTYPE_S8 : dtype == QS_DTYPE_S32;
}

static gboolean
is_unit(const QsGroup *group)
{
  if (!group->q || (group->clamp && !qs_q_implies_clamp(group->q, group->clamp)))
    return FALSE;
  for (guint slot = 0; slot < group->node->inputs->len; slot++)
    if (is_data(group->node, slot) && !input_fits(group, slot))
      return FALSE;
  return TRUE;
}

const QsNode **
qs_openvino_find_units(const QsGraph *graph)
{
  const QsNode **units = g_new0(const QsNode *, graph->nodes->len + 1);

  QS_FOR_EACH_NODE (node, graph) {
    g_auto(QsGroup) group = {NULL};
    if (!node->info || qs_node_has_flag(node, QS_OP_CONVERTS) || !qs_group_init(&group, node) ||
        !is_unit(&group))
      continue;
    units[group.q->handle] = node;
    for (guint slot = 0; slot < node->inputs->len; slot++)
      if (is_data(node, slot))
        units[qs_group_dq(&group, slot)->handle] = node;
  }
  return units;
}
