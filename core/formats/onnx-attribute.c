/* Reads attributes, and finds the outer values that their subgraphs use. */
#include "core/formats/onnx-private.h"

#include <glib/gi18n-lib.h>

static void collect_captures(const Onnx__Attribute *attr, GPtrArray *captures);

static void
define(GHashTable *names, char *name)
{
  if (name)
    g_hash_table_add(names, name);
}

static GHashTable *
list_definitions(const Onnx__Graph *graph)
{
  GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);

  for (gsize i = 0; i < graph->n_input; i++)
    define(names, graph->input[i]->name);
  for (gsize i = 0; i < graph->n_initializer; i++)
    define(names, graph->initializer[i]->name);
  for (gsize i = 0; i < graph->n_sparse_initializer; i++)
    if (graph->sparse_initializer[i]->values)
      define(names, graph->sparse_initializer[i]->values->name);
  for (gsize i = 0; i < graph->n_node; i++)
    for (gsize slot = 0; slot < graph->node[i]->n_output; slot++)
      define(names, graph->node[i]->output[slot]);
  return names;
}

static void
collect_graph_captures(const Onnx__Graph *graph, GPtrArray *captures)
{
  g_autoptr(GHashTable) defined = list_definitions(graph);
  g_autoptr(GPtrArray) used = g_ptr_array_new();

  for (gsize i = 0; i < graph->n_node; i++) {
    const Onnx__Node *node = graph->node[i];
    for (gsize slot = 0; slot < node->n_input; slot++)
      g_ptr_array_add(used, node->input[slot]);
    for (gsize a = 0; a < node->n_attribute; a++)
      collect_captures(node->attribute[a], used);
  }
  for (gsize i = 0; i < graph->n_output; i++)
    g_ptr_array_add(used, graph->output[i]->name);

  for (guint i = 0; i < used->len; i++) {
    char *name = g_ptr_array_index(used, i);
    if (name && *name && g_hash_table_add(defined, name))
      g_ptr_array_add(captures, name);
  }
}

static void
collect_captures(const Onnx__Attribute *attr, GPtrArray *captures)
{
  if (attr->g)
    collect_graph_captures(attr->g, captures);
  for (gsize i = 0; i < attr->n_graphs; i++)
    collect_graph_captures(attr->graphs[i], captures);
}

/* They stay in @proto too, since a C string ends at a NUL byte. */
static QsAttr *
new_strings(const Onnx__Attribute *proto, const char *name)
{
  g_auto(GStrv) strings = g_new0(char *, proto->n_strings + 1);

  for (gsize i = 0; i < proto->n_strings; i++)
    strings[i] =
        g_strndup(qs_protobuf_text((const char *)proto->strings[i].data), proto->strings[i].len);
  return qs_attr_new_strings(name, (const char *const *)strings);
}

static char *
describe(const Onnx__Attribute *proto)
{
  if (proto->g)
    return g_strdup_printf(g_dngettext(GETTEXT_PACKAGE, "a subgraph of %zu node",
                                       "a subgraph of %zu nodes", proto->g->n_node),
                           proto->g->n_node);
  if (proto->n_graphs > 0)
    return g_strdup(_("a list of subgraphs"));
  if (proto->n_tensors > 0 || proto->n_sparse_tensors > 0)
    return g_strdup(_("a list of tensors"));
  return g_strdup(proto->sparse_tensor ? _("a sparse tensor") : _("a value of another kind"));
}

/* The oldest files do not state it. */
static gint32
find_kind(const Onnx__Attribute *proto)
{
  if (proto->t)
    return ONNX__ATTRIBUTE__KIND__TENSOR;
  if (proto->type != ONNX__ATTRIBUTE__KIND__UNDEFINED)
    return proto->type == ONNX__ATTRIBUTE__KIND__TENSOR ? ONNX__ATTRIBUTE__KIND__UNDEFINED
                                                        : proto->type;
  if (proto->has_f || proto->has_i)
    return proto->has_f ? ONNX__ATTRIBUTE__KIND__FLOAT : ONNX__ATTRIBUTE__KIND__INT;
  if (proto->n_floats > 0 || proto->n_ints > 0)
    return proto->n_floats > 0 ? ONNX__ATTRIBUTE__KIND__FLOATS : ONNX__ATTRIBUTE__KIND__INTS;
  if (proto->n_strings > 0)
    return ONNX__ATTRIBUTE__KIND__STRINGS;
  return proto->has_s ? ONNX__ATTRIBUTE__KIND__STRING : ONNX__ATTRIBUTE__KIND__UNDEFINED;
}

/* Clears in @proto what the result holds. Returns NULL for the kinds that stay encoded. */
static QsAttr *
take_value(Onnx__Attribute *proto, const char *name, QsTensor *tensor)
{
  const Onnx__Attribute was = *proto;

  switch (find_kind(proto)) {
  case ONNX__ATTRIBUTE__KIND__FLOAT:
    proto->has_f = FALSE;
    return qs_attr_new_float(name, was.f);
  case ONNX__ATTRIBUTE__KIND__INT:
    proto->has_i = FALSE;
    return qs_attr_new_int(name, was.i);
  case ONNX__ATTRIBUTE__KIND__STRING:
    proto->has_s = FALSE;
    return qs_attr_new_string(name, qs_protobuf_text((const char *)was.s.data), (gssize)was.s.len);
  case ONNX__ATTRIBUTE__KIND__FLOATS:
    proto->n_floats = 0;
    return qs_attr_new_floats(name, was.floats, was.n_floats);
  case ONNX__ATTRIBUTE__KIND__INTS:
    proto->n_ints = 0;
    return qs_attr_new_ints(name, was.ints, was.n_ints);
  case ONNX__ATTRIBUTE__KIND__STRINGS:
    return new_strings(proto, name);
  case ONNX__ATTRIBUTE__KIND__TENSOR:
    if (protobuf_c_message_get_packed_size(&proto->t->base) == 0)
      proto->t = NULL;
    return qs_attr_new_tensor(name, tensor);
  default:
    return NULL;
  }
}

gboolean
qs_onnx_take_attribute(QsOnnxSource *source, Onnx__Attribute *proto, QsNode *node,
                       GPtrArray *captures, GError **error)
{
  g_autoptr(QsTensor) tensor = proto->t ? qs_onnx_take_tensor(source, proto->t, error) : NULL;
  if (proto->t && !tensor)
    return FALSE;
  collect_captures(proto, captures);

  const char *name = qs_protobuf_text(g_steal_pointer(&proto->name));
  QsAttr *attr = take_value(proto, name, tensor);
  if (attr) {
    proto->has_type = FALSE;
    attr->extra = qs_protobuf_pack(&proto->base);
  } else {
    g_autofree char *description = describe(proto);
    proto->has_type = TRUE;
    g_autoptr(GBytes) encoded = qs_protobuf_pack(&proto->base);
    attr = qs_attr_new_opaque(name, description, encoded);
  }
  qs_node_set_attr(node, attr);
  return TRUE;
}
