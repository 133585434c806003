#include "core/passes/builtin/attributes.h"
#include "core/passes/builtin/builtin.h"

/* The runtime decides, since it knows the sizes and the CPU. */
static gboolean
allow_winograd(QsPassContext *context, QsNode *node)
{
  if (qs_node_is(node, "Conv") || qs_node_is(node, "FusedConv") ||
      qs_node_is(node, "QLinearConv") || qs_node_is(node, "ConvInteger"))
    qs_node_set_attr(node, qs_attr_new_int(QS_ATTR_WINOGRAD, 1));
  return FALSE;
}

const QsPass qs_builtin_winograd = {"winograd", allow_winograd};
