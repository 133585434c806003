#include "core/analysis/search/partial-graph.h"

#include "core/graph/body.h"

typedef struct {
  QsGraph *part;
  const guint8 *given;
  QsValue **twins; /* by handle of the whole graph */
  GArray *inputs;
  GArray *nodes;
} Cutting;

/* Returns: (transfer full): by a node's handle */
static guint8 *
find_needed_nodes(const QsGraph *graph, const guint8 *given, const GArray *outputs)
{
  guint8 *needed = g_new0(guint8, graph->nodes->len + 1);
  g_autoptr(GPtrArray) pending = g_ptr_array_new();

  for (guint i = 0; i < outputs->len; i++)
    g_ptr_array_add(pending, qs_graph_value(graph, g_array_index(outputs, QsHandle, i)));
  while (pending->len > 0) {
    const QsValue *value = g_ptr_array_steal_index(pending, pending->len - 1);
    if (!value || given[value->handle] || !value->producer || needed[value->producer->handle])
      continue;
    needed[value->producer->handle] = TRUE;
    for (guint i = 0; i < qs_node_n_reads(value->producer); i++)
      g_ptr_array_add(pending, qs_node_read(value->producer, i));
  }
  return needed;
}

static QsValue *
copy_value(Cutting *cutting, const QsValue *value)
{
  QsValue *twin = cutting->twins[value->handle] = qs_graph_add_value(cutting->part, value->name);

  twin->type = value->type;
  twin->encoding = value->encoding;
  if (value->initializer)
    qs_value_set_initializer(twin, qs_tensor_ref(value->initializer));
  return twin;
}

static QsValue *
find_twin(Cutting *cutting, const QsValue *value)
{
  if (!value || cutting->twins[value->handle])
    return value ? cutting->twins[value->handle] : NULL;

  QsValue *twin = copy_value(cutting, value);
  if (cutting->given[value->handle]) {
    twin->declared = value->type;
    qs_graph_add_input(cutting->part, twin);
    g_array_append_val(cutting->inputs, value->handle);
  } else if (value->is_input) {
    /* A runtime does less with a weight that the caller may replace. */
    qs_graph_add_input(cutting->part, twin);
  }
  return twin;
}

static void
copy_node(Cutting *cutting, const QsNode *node)
{
  QsNode *twin = qs_graph_add_node(cutting->part, node->domain, node->op, node->name);

  g_array_append_val(cutting->nodes, node->handle);
  if (node->function)
    qs_node_set_function(twin, node->function);
  twin->id = g_strdup(node->id);
  g_array_append_vals(twin->origins, node->origins->data, node->origins->len);
  for (guint i = 0; i < node->attrs->len; i++)
    qs_node_set_attr(twin, qs_attr_ref(g_ptr_array_index(node->attrs, i)));
  for (guint i = 0; i < node->inputs->len; i++)
    qs_node_set_input(twin, i, find_twin(cutting, qs_node_input(node, i)));
  for (guint i = 0; i < node->captures->len; i++)
    qs_node_add_capture(twin, find_twin(cutting, g_ptr_array_index(node->captures, i)));
  for (guint i = 0; i < node->outputs->len; i++)
    if (qs_node_output(node, i))
      qs_node_set_output(twin, i, copy_value(cutting, qs_node_output(node, i)));
}

QsGraph *
qs_graph_cut(const QsGraph *graph, const guint8 *given, const GArray *outputs, GArray *inputs,
             GArray *nodes)
{
  g_autofree guint8 *needed = find_needed_nodes(graph, given, outputs);
  g_autofree QsValue **twins = g_new0(QsValue *, graph->values->len + 1);
  Cutting cutting = {qs_graph_new(), given, twins, inputs, nodes};

  cutting.part->ir_version = graph->ir_version;
  cutting.part->functions = graph->functions ? g_ptr_array_ref(graph->functions) : NULL;
  g_array_append_vals(cutting.part->opsets, graph->opsets->data, graph->opsets->len);
  QS_FOR_EACH_NODE (node, graph)
    if (needed[node->handle])
      copy_node(&cutting, node);
  for (guint i = 0; i < outputs->len; i++)
    qs_graph_add_output(
        cutting.part,
        find_twin(&cutting, qs_graph_value(graph, g_array_index(outputs, QsHandle, i))));
  qs_graph_sort(cutting.part);
  return cutting.part;
}

QsPartialGraph *
qs_partial_graph_new(const QsModel *model, const QsGraph *graph, const guint8 *given,
                     const GArray *outputs, guint n_threads)
{
  GArray *inputs = g_array_new(FALSE, FALSE, sizeof(QsHandle));
  g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(QsHandle));
  const QsPartialGraph slice = {
      qs_runner_new_as_is(model, qs_graph_cut(graph, given, outputs, inputs, nodes), n_threads),
      inputs, g_array_copy((GArray *)outputs)};

  return g_memdup2(&slice, sizeof slice);
}

void
qs_partial_graph_free(QsPartialGraph *slice)
{
  qs_runner_free(slice->runner);
  g_array_unref(slice->inputs);
  g_array_unref(slice->outputs);
  g_free(slice);
}

GPtrArray *
qs_tensor_table_new(const QsGraph *graph)
{
  GPtrArray *table = g_ptr_array_new_full(graph->values->len, (GDestroyNotify)qs_tensor_unref);

  g_ptr_array_set_size(table, (int)graph->values->len);
  return table;
}

void
qs_tensor_table_set(GPtrArray *table, QsHandle handle, QsTensor *tensor)
{
  QsTensor *old = table->pdata[handle];

  table->pdata[handle] = qs_tensor_ref(tensor);
  qs_tensor_unref(old);
}

gboolean
qs_partial_graph_run(QsPartialGraph *slice, GPtrArray *table, const QsJob *job, GError **error)
{
  g_autoptr(GPtrArray) feeds = g_ptr_array_sized_new(slice->inputs->len);

  for (guint i = 0; i < slice->inputs->len; i++)
    g_ptr_array_add(feeds, table->pdata[g_array_index(slice->inputs, QsHandle, i)]);

  g_autoptr(GPtrArray) outputs = qs_runner_compute(slice->runner, feeds, job, error);
  for (guint i = 0; outputs && i < outputs->len; i++)
    qs_tensor_table_set(table, g_array_index(slice->outputs, QsHandle, i), outputs->pdata[i]);
  return outputs != NULL;
}
