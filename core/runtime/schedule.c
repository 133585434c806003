/* The graph's order, except that work on weights waits until its result is needed. Quantizers put
 * every weight's DequantizeLinear first, which would hold the whole model in float at once. */
#include "core/runtime/plan-private.h"

static gboolean
is_weight_work(const QsNode *node, const gboolean *waits)
{
  for (guint i = 0; i < node->inputs->len; i++) {
    const QsValue *value = qs_node_input(node, i);
    if (value && !value->initializer && !(value->producer && waits[value->producer->handle]))
      return FALSE;
  }
  return TRUE;
}

static int
compare_turns(gconstpointer first, gconstpointer second, gpointer user_data)
{
  const guint *turns = user_data;
  guint a = turns[(*(QsNode *const *)first)->handle], b = turns[(*(QsNode *const *)second)->handle];

  return (a > b) - (a < b);
}

GPtrArray *
qs_schedule(const QsGraph *graph)
{
  GPtrArray *nodes = g_ptr_array_new();
  g_autofree gboolean *waits = g_new0(gboolean, graph->nodes->len + 1);
  g_autofree guint *turns = g_new0(guint, graph->nodes->len + 1);

  QS_FOR_EACH_NODE (node, graph) {
    waits[node->handle] = is_weight_work(node, waits);
    turns[node->handle] = waits[node->handle] ? G_MAXUINT : nodes->len;
    g_ptr_array_add(nodes, node);
  }
  for (guint i = nodes->len; i-- > 0;) {
    const QsNode *node = g_ptr_array_index(nodes, i);
    for (guint slot = 0; slot < node->inputs->len; slot++) {
      const QsValue *value = qs_node_input(node, slot);
      const QsNode *producer = value ? value->producer : NULL;
      if (producer && waits[producer->handle])
        turns[producer->handle] = MIN(turns[producer->handle], turns[node->handle]);
    }
  }
  /* The sort is stable, so within a turn producers stay first. */
  g_ptr_array_sort_with_data(nodes, compare_turns, turns);
  return nodes;
}
