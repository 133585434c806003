#include "core/analysis/search/graph-diff.h"

#include "core/graph/ops.h"

/* Work on weights is a DQ and a Transpose or two. Anything deeper counts as different. */
#define MAX_CONSTANT_DEPTH 8

guint8 *
qs_find_varying_values(const QsGraph *graph)
{
  guint8 *varies = g_new0(guint8, graph->values->len + 1);

  for (guint i = 0; i < graph->inputs->len; i++) {
    const QsValue *input = g_ptr_array_index(graph->inputs, i);
    varies[input->handle] = !input->initializer;
  }
  QS_FOR_EACH_NODE (node, graph) {
    guint8 any = FALSE;
    for (guint i = 0; i < qs_node_n_reads(node); i++)
      any |= qs_node_read(node, i) && varies[qs_node_read(node, i)->handle];
    for (guint i = 0; i < node->outputs->len; i++)
      if (qs_node_output(node, i))
        varies[qs_node_output(node, i)->handle] = any;
  }
  return varies;
}

static gboolean
have_same_type(const QsValue *a, const QsValue *b)
{
  if (!a || !b)
    return a == b;
  return a->type.dtype == b->type.dtype && qs_shape_equal(&a->type.shape, &b->type.shape);
}

static gboolean
have_same_form(const QsNode *a, const QsNode *b)
{
  if (a->op != b->op || a->domain != b->domain || a->inputs->len != b->inputs->len ||
      a->captures->len != b->captures->len || a->outputs->len != b->outputs->len)
    return FALSE;
  /* This spares comparing the weights of layers that only look alike. */
  if (!qs_node_has_flag(a, QS_OP_CONVERTS) && qs_node_main_origin(a) != qs_node_main_origin(b))
    return FALSE;
  for (guint i = 0; i < qs_node_n_reads(a); i++)
    if (!have_same_type(qs_node_read(a, i), qs_node_read(b, i)))
      return FALSE;
  for (guint i = 0; i < a->outputs->len; i++)
    if (!have_same_type(qs_node_output(a, i), qs_node_output(b, i)))
      return FALSE;
  return qs_node_attrs_equal(a, b);
}

static gboolean
are_same_constant(const QsValue *a, const QsValue *b, guint depth)
{
  if (!a || !b)
    return a == b;
  if (qs_value_data(a) || qs_value_data(b))
    return qs_value_data(a) && qs_value_data(b) &&
           qs_tensor_equal(qs_value_data(a), qs_value_data(b));
  if (depth == MAX_CONSTANT_DEPTH || !a->producer || !b->producer ||
      a->producer->outputs->len != 1 || !have_same_form(a->producer, b->producer))
    return FALSE;
  for (guint i = 0; i < qs_node_n_reads(a->producer); i++)
    if (!are_same_constant(qs_node_read(a->producer, i), qs_node_read(b->producer, i), depth + 1))
      return FALSE;
  return TRUE;
}

/* Whether the same inputs would give the same outputs. */
static gboolean
are_same_function(const QsGraphPair *pair, const QsNode *ours, const QsNode *theirs)
{
  if (!have_same_form(ours, theirs))
    return FALSE;
  for (guint i = 0; i < qs_node_n_reads(ours); i++) {
    const QsValue *a = qs_node_read(ours, i), *b = qs_node_read(theirs, i);
    if (!a)
      continue;
    if (pair->base_varies[a->handle] != pair->variant_varies[b->handle] ||
        (!pair->base_varies[a->handle] && !are_same_constant(a, b, 0)))
      return FALSE;
  }
  return TRUE;
}

static gboolean
reads_same_values(const QsGraphPair *pair, const QsNode *ours, const QsNode *theirs,
                  const QsValue **same)
{
  for (guint i = 0; i < qs_node_n_reads(theirs); i++) {
    const QsValue *read = qs_node_read(theirs, i);
    if (read && pair->variant_varies[read->handle] &&
        (i >= qs_node_n_reads(ours) || same[read->handle] != qs_node_read(ours, i)))
      return FALSE;
  }
  return TRUE;
}

/* Returns: (nullable): the base's node that does what the variant's @node does */
static const QsNode *
find_same_node(const QsGraphPair *pair, const QsNode *node, const QsValue **same)
{
  const QsValue *shared = NULL;

  for (guint i = 0; !shared && i < qs_node_n_reads(node); i++)
    shared = qs_node_read(node, i) ? same[qs_node_read(node, i)->handle] : NULL;
  for (guint i = 0; shared && i < shared->uses->len; i++) {
    const QsNode *other = qs_value_use(shared, i).node;
    if (reads_same_values(pair, other, node, same) && are_same_function(pair, other, node))
      return other;
  }
  return NULL;
}

const QsValue **
qs_match_upstream(const QsGraphPair *pair)
{
  const QsValue **same = g_new0(const QsValue *, pair->variant->values->len + 1);
  g_autoptr(GPtrArray) ours = qs_graph_list_feeds(pair->base);
  g_autoptr(GPtrArray) theirs = qs_graph_list_feeds(pair->variant);

  for (guint i = 0; i < theirs->len; i++)
    same[((QsValue *)theirs->pdata[i])->handle] = ours->pdata[i];
  QS_FOR_EACH_NODE (node, pair->variant) {
    const QsNode *other = find_same_node(pair, node, same);
    for (guint i = 0; other && i < node->outputs->len; i++)
      if (qs_node_output(node, i))
        same[qs_node_output(node, i)->handle] = qs_node_output(other, i);
  }
  return same;
}

/* Returns: (nullable): the one node that makes the twins of the outputs of @node */
static const QsNode *
find_twin_producer(const QsNode *node, const QsValue **twins)
{
  const QsNode *found = NULL;

  for (guint i = 0; i < node->outputs->len; i++) {
    const QsValue *twin = qs_node_output(node, i) ? twins[qs_node_output(node, i)->handle] : NULL;
    if (!twin)
      continue;
    if (!twin->producer || qs_node_output(twin->producer, i) != twin ||
        (found && found != twin->producer))
      return NULL;
    found = twin->producer;
  }
  return found;
}

gboolean
qs_match_downstream(const QsGraphPair *pair, const QsNode *node, const QsValue **twins)
{
  const QsNode *other = find_twin_producer(node, twins);

  if (!other || !are_same_function(pair, node, other))
    return FALSE;
  for (guint i = 0; i < qs_node_n_reads(node); i++) {
    const QsValue *read = qs_node_read(node, i);
    if (!read || !pair->base_varies[read->handle])
      continue;
    if (twins[read->handle] && twins[read->handle] != qs_node_read(other, i))
      return FALSE;
    twins[read->handle] = qs_node_read(other, i);
  }
  return TRUE;
}
