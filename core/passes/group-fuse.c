/* Rewrites a quantized group into its integer operator; see docs/dev/fused-operators.md. */
#include "core/passes/group.h"

#include <math.h>

static void
add_data(GPtrArray *inputs, const QsGroup *group)
{
  for (guint slot = group->first; slot < group->end; slot++)
    for (guint i = 0; i < 3; i++)
      g_ptr_array_add(inputs, qs_node_input(qs_group_dq(group, slot), i));
}

static void
add_output_params(GPtrArray *inputs, const QsGroup *group)
{
  const QsNode *q = group->q;
  QsValue *zero_point = q ? qs_node_input(q, 2) : NULL;

  /* The zero point is all that gives the fused operator its output type. */
  if (q && !zero_point)
    zero_point = qs_graph_add_scalar(q->graph, group->result->name, "_zero_point",
                                     qs_node_quantized_dtype(q), 0);
  g_ptr_array_add(inputs, q ? qs_node_input(q, 1) : NULL);
  g_ptr_array_add(inputs, zero_point);
}

static gboolean
is_float_matmul(const QsGroup *group)
{
  return group->form->form == QS_FORM_MATMUL && !group->q;
}

static GPtrArray *
list_inputs(const QsGroup *group, QsValue *bias)
{
  GPtrArray *inputs = g_ptr_array_new();
  QsForm form = group->form->form;

  if (is_float_matmul(group)) {
    for (guint i = 0; i < 6; i++)
      g_ptr_array_add(inputs, qs_node_input(qs_group_dq(group, i % 2), i / 2));
    return inputs;
  }

  if (form == QS_FORM_WHERE)
    g_ptr_array_add(inputs, qs_node_input(group->node, 0));
  if (form == QS_FORM_CONCAT)
    add_output_params(inputs, group);
  add_data(inputs, group);
  if (form == QS_FORM_GEMM)
    g_ptr_array_add(inputs, bias);
  if (form != QS_FORM_CONCAT)
    add_output_params(inputs, group);
  if (form == QS_FORM_CONV && bias)
    g_ptr_array_add(inputs, bias);
  return inputs;
}

static void
adapt_attributes(const QsGroup *group)
{
  QsNode *node = group->node;
  float low, high;

  if (qs_node_is(node, "Softmax")) {
    gint64 opset = qs_node_opset(node);
    gint64 axis = qs_node_get_int(node, "axis", opset < 13 ? 1 : -1);
    qs_node_set_attr(node, qs_attr_new_int("opset", opset));
    qs_node_set_attr(node, qs_attr_new_int("axis", axis));
  }
  if (qs_node_is(node, "Gemm"))
    qs_node_remove_attr(node, "beta");
  if (qs_node_get_clamp(group->clamp, &low, &high)) {
    if (isfinite(low))
      qs_node_set_attr(node, qs_attr_new_float("clamp_min", low));
    if (isfinite(high))
      qs_node_set_attr(node, qs_attr_new_float("clamp_max", high));
  }
}

void
qs_group_fuse(QsGroup *group, QsValue *bias)
{
  QsNode *node = group->node;
  g_autoptr(GPtrArray) inputs = list_inputs(group, bias);
  g_autoptr(GPtrArray) old_inputs = qs_node_dup_inputs(node);

  adapt_attributes(group);
  if (is_float_matmul(group))
    qs_node_set_op(node, QS_DOMAIN_MICROSOFT, "MatMulIntegerToFloat");
  else
    qs_node_set_op(node, group->form->fused_domain, group->form->fused_op);
  qs_node_set_inputs(node, (QsValue **)inputs->pdata, inputs->len);

  if (group->clamp)
    qs_absorb(node, group->clamp);
  if (group->q)
    qs_absorb(node, group->q);
  for (guint i = 0; i < old_inputs->len; i++) {
    QsValue *old = g_ptr_array_index(old_inputs, i);
    if (qs_value_dq(old))
      qs_node_add_origins(node, qs_value_dq(old));
    qs_value_release(old);
  }
}
