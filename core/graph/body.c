#include "core/graph/body.h"

#include "core/graph/control.h"
#include "core/graph/graph-private.h"
#include "core/graph/infer.h"

QsFunction *
qs_function_new(QsGraph *body, GPtrArray *defaults)
{
  QsFunction *function = g_atomic_rc_box_new(QsFunction);

  *function = (QsFunction){body, defaults};
  return function;
}

static void
clear_function(gpointer data)
{
  QsFunction *function = data;

  qs_graph_free(function->body);
  g_ptr_array_unref(function->defaults);
}

void
qs_function_unref(QsFunction *function)
{
  g_atomic_rc_box_release_full(function, clear_function);
}

void
qs_node_set_function(QsNode *node, QsFunction *function)
{
  g_return_if_fail(!node->function);

  node->function = g_atomic_rc_box_acquire(function);
  node->info = &qs_op_call;
}

/* Returns: (nullable) */
static const QsAttr *
find_subgraph(const QsNode *node, guint index)
{
  for (guint i = 0; i < node->attrs->len; i++) {
    const QsAttr *attr = g_ptr_array_index(node->attrs, i);
    if (attr->graph && index-- == 0)
      return attr;
  }
  return NULL;
}

guint
qs_node_n_bodies(const QsNode *node)
{
  guint count = 0;

  for (guint i = 0; i < node->attrs->len; i++)
    count += ((const QsAttr *)g_ptr_array_index(node->attrs, i))->graph != NULL;
  return node->function ? 1 : count;
}

guint
qs_node_n_subgraphs(const QsNode *node)
{
  return node->info && !node->function ? qs_node_n_bodies(node) : 0;
}

int
qs_node_find_body(const QsNode *node, const char *name)
{
  const QsAttr *attr;

  for (guint i = 0; (attr = find_subgraph(node, i)); i++)
    if (g_str_equal(attr->name, name))
      return (int)i;
  return -1;
}

const char *
qs_node_body_name(const QsNode *node, guint index)
{
  const QsAttr *attr = find_subgraph(node, index);

  return attr ? attr->name : node->op;
}

const QsGraph *
qs_node_body(const QsNode *node, guint index)
{
  const QsAttr *attr = find_subgraph(node, index);

  g_assert(attr || node->function);
  return attr ? attr->graph : node->function->body;
}

char *
qs_node_dup_body_scope(const QsNode *node, guint index)
{
  const char *id = node->id ? node->id : node->name;

  if (node->function)
    return g_strconcat(id, "/", NULL);
  return g_strconcat(id, "/", qs_node_body_name(node, index), "/", NULL);
}

char *
qs_value_dup_path(const QsValue *value, const char *scope)
{
  return g_strconcat(scope && !g_str_has_prefix(value->name, scope) ? scope : "", value->name,
                     NULL);
}

GHashTable *
qs_node_index_captures(const QsNode *node)
{
  GHashTable *by_name = g_hash_table_new(g_str_hash, g_str_equal);

  for (guint i = 0; i < node->captures->len; i++) {
    QsValue *value = g_ptr_array_index(node->captures, i);
    g_hash_table_insert(by_name, value->name, value);
  }
  return by_name;
}

/* Returns: (nullable) (transfer full) */
static QsTensor *
dup_content(const QsValue *value)
{
  gint64 ints[QS_MAX_TRACKED_ELEMENTS];

  if (qs_value_data(value))
    return qs_tensor_ref(qs_value_data(value));

  int count = qs_value_get_ints(value, ints, G_N_ELEMENTS(ints));
  if (count < 0)
    return NULL;
  if (value->type.dtype == QS_DTYPE_S64)
    return qs_tensor_new_from_data(QS_DTYPE_S64, &value->type.shape, ints);

  QsTensor *tensor = qs_tensor_new_from_data(value->type.dtype, &value->type.shape, NULL);
  for (int i = 0; i < count; i++)
    qs_tensor_set(tensor, (gsize)i, (double)ints[i]);
  return tensor;
}

/* Tells an input of a body about the outer value (nullable) that it stands for. */
static void
bind_input(QsValue *input, const QsValue *outer)
{
  QsTensor *content = outer ? dup_content(outer) : NULL;

  if (outer)
    input->declared = outer->type;
  if (content)
    qs_value_set_initializer(input, content);
}

/* A constant is no input any more, so that passes may fold it. */
static void
bind_captures(const QsNode *node, QsGraph *body)
{
  g_autoptr(GHashTable) outer = qs_node_index_captures(node);
  guint n_parameters = qs_graph_n_parameters(body), n_inputs = n_parameters;

  for (guint i = n_parameters; i < body->inputs->len; i++) {
    QsValue *input = g_ptr_array_index(body->inputs, i);
    bind_input(input, g_hash_table_lookup(outer, input->name));
    input->is_input = input->initializer == NULL;
    if (input->is_input)
      body->inputs->pdata[n_inputs++] = input;
  }
  g_ptr_array_set_size(body->inputs, (gint)n_inputs);
  body->n_captures = n_inputs - n_parameters;
}

static void
bind_arguments(const QsNode *call, QsGraph *body)
{
  guint n_bound = 0;

  for (guint i = 0; i < call->inputs->len && n_bound < body->inputs->len; i++)
    if (qs_node_input(call, i))
      bind_input(g_ptr_array_index(body->inputs, n_bound++), qs_node_input(call, i));
}

QsGraph *
qs_node_bind_body(const QsNode *node, guint index)
{
  QsGraph *body =
      node->function ? qs_function_expand(node) : qs_graph_copy(qs_node_body(node, index));
  g_autofree char *scope = qs_node_dup_body_scope(node, index);

  body->ir_version = node->graph->ir_version;
  qs_graph_import_opsets(body, node->graph);
  qs_graph_set_scope(body, scope);
  for (guint i = 0; i < body->values->len; i++)
    if (!qs_graph_value(body, i)->is_input)
      qs_graph_value(body, i)->declared.shape = QS_SHAPE_UNKNOWN;
  if (node->function)
    bind_arguments(node, body);
  else
    bind_captures(node, body);
  return body;
}

QsGraph *
qs_node_open_body(const QsNode *node, guint index)
{
  gboolean holds;
  g_autoptr(QsGraph) body = qs_node_infer_body(node, index, TRUE, &holds, NULL);

  return holds ? g_steal_pointer(&body) : qs_node_infer_body(node, index, FALSE, &holds, NULL);
}

/* Makes the outer constants that are still read captures again. */
static void
restore_captures(const QsNode *node, const QsGraph *stored, QsGraph *body)
{
  g_autoptr(GHashTable) outer = qs_node_index_captures(node);

  g_ptr_array_set_size(body->inputs, (gint)qs_graph_n_parameters(body));
  body->n_captures = 0;
  for (guint i = qs_graph_n_parameters(stored); i < stored->inputs->len; i++) {
    QsValue *value = qs_graph_value(body, ((QsValue *)stored->inputs->pdata[i])->handle);
    const QsTensor *constant = qs_value_data(g_hash_table_lookup(outer, value->name));

    value->is_input = FALSE;
    /* One that a pass has changed is the body's own now, and needs a name of its own. */
    if (constant && value->initializer && value->initializer != constant)
      qs_value_replace_uses(
          value, qs_graph_add_constant(body, value->name, "", qs_tensor_ref(value->initializer)));
    g_clear_pointer(&value->initializer, qs_tensor_unref);
    if (value->uses->len > 0 || value->is_output) {
      qs_graph_add_input(body, value);
      body->n_captures++;
    }
  }
}

static void
drop_unread_captures(QsNode *node)
{
  g_autoptr(GHashTable) read = g_hash_table_new(g_str_hash, g_str_equal);
  guint n_kept = 0;

  for (guint i = 0; i < node->attrs->len; i++) {
    const QsAttr *attr = g_ptr_array_index(node->attrs, i);
    if (attr->kind == QS_ATTR_OPAQUE)
      return;
    for (guint k = 0; attr->graph && k < attr->graph->n_captures; k++) {
      guint place = qs_graph_n_parameters(attr->graph) + k;
      g_hash_table_add(read, ((QsValue *)g_ptr_array_index(attr->graph->inputs, place))->name);
    }
  }
  for (guint i = 0; i < node->captures->len; i++) {
    QsValue *value = g_ptr_array_index(node->captures, i);
    if (g_hash_table_contains(read, value->name)) {
      node->captures->pdata[n_kept++] = value;
    } else {
      qs_value_remove_use(value, node, QS_SLOT_CAPTURED);
      qs_value_release(value);
    }
  }
  qs_node_resize_list(node, node->captures, n_kept);
}

void
qs_node_set_body(QsNode *node, guint index, QsGraph *body)
{
  const QsAttr *old = find_subgraph(node, index);
  guint place;

  g_return_if_fail(old && g_ptr_array_find(node->attrs, old, &place));

  restore_captures(node, old->graph, body);
  for (guint i = 0; i < old->graph->values->len; i++) {
    const QsType *was = &qs_graph_value(old->graph, i)->declared;
    QsValue *value = qs_graph_value(body, i);
    if (value->is_input || value->declared.dtype == was->dtype)
      value->declared = *was;
  }
  qs_graph_import_opsets(node->graph, body);

  QsAttr *attr = qs_attr_new_graph(old->name, body);
  attr->extra = old->extra ? g_bytes_ref(old->extra) : NULL;
  qs_attr_unref(node->attrs->pdata[place]);
  node->attrs->pdata[place] = attr;
  drop_unread_captures(node);
}

gboolean
qs_node_walk(const QsNode *node, gboolean (*visit)(const QsNode *node, gpointer user_data),
             gpointer user_data)
{
  if (visit(node, user_data))
    return TRUE;
  for (guint i = 0; i < qs_node_n_bodies(node); i++)
    QS_FOR_EACH_NODE (inner, qs_node_body(node, i))
      if (qs_node_walk(inner, visit, user_data))
        return TRUE;
  return FALSE;
}
