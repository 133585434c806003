/* Rewrites a quantized group into its integer operator; see docs/dev/fused-operators.md. */
#include "core/passes/group.h"

#include <math.h>

static void
place(GPtrArray *inputs, guint slot, QsValue *value)
{
  g_ptr_array_set_size(inputs, (gint)MAX(inputs->len, slot + 1));
  inputs->pdata[slot] = value;
}

static GPtrArray *
list_inputs(const QsGroup *group, const QsIntegerForm *form, QsValue *bias)
{
  GPtrArray *inputs = g_ptr_array_new();
  const QsNode *q = group->q;
  QsValue *zero_point = q ? qs_node_input(q, 2) : NULL;

  if (form->form == QS_FORM_WHERE)
    place(inputs, 0, qs_node_input(group->node, 0));
  for (guint slot = group->first; slot < group->end; slot++)
    for (QsPart part = QS_PART_DATA; part <= QS_PART_ZERO_POINT; part++)
      place(inputs, qs_layout_slot(form, slot - group->first, part),
            qs_node_input(qs_group_dq(group, slot), part));
  if (form->output_scale == QS_NO_SLOT)
    return inputs;

  /* The zero point is all that gives the fused operator its output type. */
  if (q && !zero_point)
    zero_point = qs_graph_add_scalar(q->graph, group->result->name, "_zero_point",
                                     qs_node_quantized_dtype(q), 0);
  place(inputs, form->output_scale, q ? qs_node_input(q, 1) : NULL);
  place(inputs, form->output_scale + 1, zero_point);
  if (bias && form->bias != QS_NO_SLOT)
    place(inputs, form->bias, bias);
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
  gboolean is_float_matmul = group->form->form == QS_FORM_MATMUL && !group->q;
  const QsIntegerForm *form =
      is_float_matmul ? qs_integer_form_named("MatMulIntegerToFloat") : group->form;
  g_autoptr(GPtrArray) inputs = list_inputs(group, form, bias);
  g_autoptr(GPtrArray) old_inputs = qs_node_dup_inputs(node);

  adapt_attributes(group);
  qs_node_set_op(node, form->fused_domain, form->fused_op);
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
