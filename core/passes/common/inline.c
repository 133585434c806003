#include "core/passes/common/common.h"

#include "core/graph/body.h"
#include "core/graph/control.h"

static gboolean
inline_one_level(QsGraph *graph)
{
  gboolean changed = qs_graph_inline_calls(graph);

  QS_FOR_EACH_NODE (node, graph) {
    int taken = qs_node_is(node, "If") ? qs_node_find_taken_branch(node) : -1;
    if (taken >= 0 && !qs_node_input(node, 0)->is_input) {
      qs_node_inline(node, (guint)taken);
      changed = TRUE;
    }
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

static gboolean
inline_calls(QsPassContext *context)
{
  return qs_graph_inline_calls(context->graph);
}

const QsPass qs_pass_inline_calls = {"inline-calls", .run = inline_calls};
const QsPass qs_pass_inline = {"inline", .run = inline_all};
