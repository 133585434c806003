#include "core/graph/node-index.h"

#include "core/graph/body.h"

static void
add_graph(QsNodeIndex *index, const QsGraph *graph)
{
  QS_FOR_EACH_NODE (node, graph) {
    g_ptr_array_add(index->nodes, node);
    if (!g_hash_table_contains(index->by_id, node->id))
      g_hash_table_insert(index->by_id, node->id, node);
    for (guint i = 0; i < qs_node_n_bodies(node); i++) {
      QsGraph *body = qs_node_open_body(node, i);
      g_ptr_array_add(index->bodies, body);
      add_graph(index, body);
    }
  }
}

QsNodeIndex *
qs_node_index_new(const QsGraph *graph)
{
  QsNodeIndex *index = g_new(QsNodeIndex, 1);

  *index = (QsNodeIndex){g_ptr_array_new(), g_hash_table_new(g_str_hash, g_str_equal),
                         g_ptr_array_new_with_free_func((GDestroyNotify)qs_graph_free)};
  add_graph(index, graph);
  return index;
}

void
qs_node_index_free(QsNodeIndex *index)
{
  g_ptr_array_unref(index->nodes);
  g_hash_table_unref(index->by_id);
  g_ptr_array_unref(index->bodies);
  g_free(index);
}
