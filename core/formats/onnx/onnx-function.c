/* Local functions. Each is read at its first call, so those that it calls are complete before it,
 * and one that calls itself, which ONNX forbids, stays an unknown operator. */
#include "core/formats/onnx/onnx-private.h"

#include "core/graph/body.h"

typedef struct {
  Onnx__Function *proto; /* NULL once its reading has begun */
  QsFunction *function;  /* NULL until that is done */
  guint64 n_nodes;       /* with those of its calls */
  guint depth;           /* of what is nested in it */
} Entry;

static void
free_entry(gpointer data)
{
  Entry *entry = data;

  g_clear_pointer(&entry->function, qs_function_unref);
  g_free(entry);
}

static char *
make_key(const char *domain, const char *name, const char *overload)
{
  return g_strdup_printf("%zu %zu %s%s%s", strlen(domain), strlen(name), domain, name, overload);
}

GHashTable *
qs_onnx_index_functions(const Onnx__Model *proto)
{
  GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry);

  for (gsize i = 0; i < proto->n_functions; i++) {
    Entry entry = {proto->functions[i]};
    g_hash_table_insert(index,
                        make_key(qs_protobuf_text(entry.proto->domain),
                                 qs_protobuf_text(entry.proto->name),
                                 qs_protobuf_text(entry.proto->overload)),
                        g_memdup2(&entry, sizeof entry));
  }
  return index;
}

static gboolean
read_function(QsOnnxReader *reader, Entry *entry, const QsGraph *outer, GError **error)
{
  Onnx__Function *proto = g_steal_pointer(&entry->proto);
  g_autoptr(GPtrArray) defaults = g_ptr_array_new_with_free_func((GDestroyNotify)qs_attr_unref);
  QsOnnxReader inner = {reader->source, reader->functions, 0, reader->depth, reader->depth};

  for (gsize i = 0; i < proto->n_attribute_proto; i++) {
    QsAttr *attr = qs_onnx_take_attribute(reader, proto->attribute_proto[i], NULL, error);
    if (!attr)
      return FALSE;
    g_ptr_array_add(defaults, attr);
  }

  QsGraph *body = qs_onnx_take_function_body(&inner, proto, outer, error);
  if (!body)
    return FALSE;
  entry->function = qs_function_new(body, g_steal_pointer(&defaults));
  entry->n_nodes = inner.n_nodes;
  entry->depth = inner.max_depth - reader->depth;
  return TRUE;
}

gboolean
qs_onnx_resolve_call(QsOnnxReader *reader, QsNode *node, const char *overload, GError **error)
{
  /* A kernel comes before a function, and we pass no graphs to one. */
  if (node->info || node->captures->len > 0 || qs_node_n_bodies(node) > 0)
    return TRUE;

  g_autofree char *key = make_key(node->domain, node->op, overload);
  Entry *entry = g_hash_table_lookup(reader->functions, key);
  if (entry && entry->proto && !read_function(reader, entry, node->graph, error))
    return FALSE;
  if (!entry || !entry->function)
    return TRUE;
  qs_node_set_function(node, entry->function);
  return qs_onnx_reader_count(reader, entry->n_nodes, entry->depth, error);
}
