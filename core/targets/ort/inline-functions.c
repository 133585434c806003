/* An operator without a kernel is replaced by the function that ONNX defines it with. */
#include "core/targets/ort/ort.h"

static gboolean
inline_hard_swish(QsPassContext *context, QsNode *node)
{
  if (!qs_node_is(node, "HardSwish"))
    return FALSE;

  QsValue *input = qs_node_input(node, 0);
  QsValue *gate = qs_graph_add_unique_value(context->graph, input->name, "_gate");
  QsNode *sigmoid = qs_add_op(node, "HardSigmoid", (QsValue *[]){input, NULL}, gate);

  qs_node_set_attr(sigmoid, qs_attr_new_float("alpha", 1.0f / 6));
  qs_node_set_attr(sigmoid, qs_attr_new_float("beta", 0.5f));
  qs_add_op(node, "Mul", (QsValue *[]){input, gate, NULL}, qs_node_output(node, 0));
  qs_node_remove(node);
  return TRUE;
}

const QsPass qs_ort_inline_functions = {"inline-functions", inline_hard_swish};
