#include "core/targets/forms/layout.h"

const QsIntegerForm *
qs_find_layout(const QsNode *node)
{
  /* com.microsoft has a QLinearConv too, which the operator table lacks. */
  if (!qs_op_lookup(node->domain, node->op) && !g_str_equal(node->domain, QS_DOMAIN_MICROSOFT))
    return NULL;
  return qs_integer_form_named(node->op);
}

guint
qs_layout_count_operands(const QsIntegerForm *layout, const QsNode *node)
{
  if (layout->n_operands > 0)
    return layout->n_operands;
  return (MAX(node->inputs->len, layout->first_operand + 1) - layout->first_operand + 2) / 3;
}

QsValue *
qs_add_zero_point(QsGraph *graph, const QsValue *scale, QsDtype dtype)
{
  QsTensor *zeros =
      dtype != QS_DTYPE_UNKNOWN ? qs_tensor_new(dtype, &scale->type.shape, NULL) : NULL;

  return zeros ? qs_graph_add_constant(graph, scale->name, "_zero_point", zeros) : NULL;
}
