#include "core/targets/builtin/attributes.h"
#include "core/targets/builtin/builtin.h"

/* The runtime decides, since it knows the sizes, the weights and the CPU. */
static gboolean
allow_shortcuts(QsPassContext *context, QsNode *node)
{
  if (qs_node_is_layer(node))
    qs_node_set_attr(node, qs_attr_new_int(QS_ATTR_SHORTCUTS, 1));
  return FALSE;
}

const QsPass qs_builtin_shortcuts = {"shortcuts", allow_shortcuts};
