#include "core/targets/forms/layout.h"

static const QsOperandLayout layouts[] = {
    {"MatMulIntegerToFloat", "MatMul", 0, 2, 6, QS_NO_SLOT, .by_kind = TRUE},
    {"QGemm", "Gemm", 0, 2, 6, 7},
    {"QLinearAdd", "Add", 0, 2, QS_NO_SLOT, 6},
    {"QLinearAveragePool", "AveragePool", 0, 1, QS_NO_SLOT, 3},
    {"QLinearConcat", "Concat", 2, 0, QS_NO_SLOT, 0},
    {"QLinearConv", "Conv", 0, 2, 8, 6},
    {"QLinearGlobalAveragePool", "GlobalAveragePool", 0, 1, QS_NO_SLOT, 3},
    {"QLinearLeakyRelu", "LeakyRelu", 0, 1, QS_NO_SLOT, 3},
    {"QLinearMatMul", "MatMul", 0, 2, QS_NO_SLOT, 6},
    {"QLinearMul", "Mul", 0, 2, QS_NO_SLOT, 6},
    {"QLinearSigmoid", "Sigmoid", 0, 1, QS_NO_SLOT, 3},
    {"QLinearSoftmax", "Softmax", 0, 1, QS_NO_SLOT, 3},
    {"QLinearWhere", "Where", 1, 2, QS_NO_SLOT, 7},
};

const QsOperandLayout *
qs_find_layout(const QsNode *node)
{
  /* com.microsoft has a QLinearConv too, which the operator table lacks. */
  if (!qs_op_lookup(node->domain, node->op) && !g_str_equal(node->domain, QS_DOMAIN_MICROSOFT))
    return NULL;
  for (guint i = 0; i < G_N_ELEMENTS(layouts); i++)
    if (g_str_equal(node->op, layouts[i].fused_op))
      return &layouts[i];
  return NULL;
}

guint
qs_layout_count_operands(const QsOperandLayout *layout, const QsNode *node)
{
  if (layout->n_operands > 0)
    return layout->n_operands;
  return (MAX(node->inputs->len, layout->first_operand + 1) - layout->first_operand + 2) / 3;
}

guint
qs_layout_slot(const QsOperandLayout *layout, guint operand, QsPart part)
{
  return layout->by_kind ? part * layout->n_operands + operand
                         : layout->first_operand + 3 * operand + part;
}

QsValue *
qs_add_zero_point(QsGraph *graph, const QsValue *scale, QsDtype dtype)
{
  QsTensor *zeros =
      dtype != QS_DTYPE_UNKNOWN ? qs_tensor_new(dtype, &scale->type.shape, NULL) : NULL;

  return zeros ? qs_graph_add_constant(graph, scale->name, "_zero_point", zeros) : NULL;
}
