#include "core/passes/common/common.h"

#include "core/graph/body.h"
#include "core/graph/control.h"

/* Returns: the body that takes the place of @node, or -1 */
static int
choose_body(const QsNode *node)
{
  if (node->function)
    return node->outputs->len <= node->function->body->outputs->len ? 0 : -1;
  if (qs_node_is(node, "If") && !qs_node_input(node, 0)->is_input)
    return qs_node_find_taken_branch(node);
  return -1;
}

static gboolean
inline_one_level(QsGraph *graph)
{
  gboolean changed = FALSE;

  QS_FOR_EACH_NODE (node, graph) {
    int index = choose_body(node);
    if (index >= 0)
      qs_node_inline(node, (guint)index);
    changed |= index >= 0;
  }
  return changed;
}

static gboolean
inline_all(QsPassContext *context)
{
  gboolean changed = FALSE;

  while (inline_one_level(context->graph)) {
    changed = TRUE;
    qs_graph_prune(context->graph);
    qs_graph_hide_invalid_nodes(context->graph);
  }
  return changed;
}

const QsPass qs_pass_inline = {"inline", .run = inline_all};
