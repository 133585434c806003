/* Builds the source graph from an unpacked model. */
#include "core/formats/onnx-private.h"
#include "core/formats/onnx.h"

#include <glib/gi18n-lib.h>

#define DIGEST_BYTES 32
#define DIGEST_CHUNK_BYTES (1 << 20)
/* Older files import no operator sets, and mean the first. */
#define IR_WITH_OPSETS 3

static QsValue *
find_or_add_value(QsGraph *graph, const char *name)
{
  QsValue *value = qs_graph_find_value(graph, qs_protobuf_text(name));
  return value ? value : qs_graph_add_value(graph, qs_protobuf_text(name));
}

/* A name may be read before its definition, in unsorted files, and may be defined again. */
static QsValue *
define_value(QsGraph *graph, const char *name)
{
  QsValue *value = find_or_add_value(graph, name);
  gboolean is_taken = value->producer || value->initializer || value->is_input;
  return is_taken ? qs_graph_add_value(graph, qs_protobuf_text(name)) : value;
}

/* The first declaration counts. */
static void
declare(QsValue *value, Onnx__ValueInfo *info)
{
  if (value->info_extra)
    return;
  value->declared = qs_onnx_parse_type(info);
  info->name = NULL;
  value->info_extra = qs_protobuf_pack(&info->base);
}

static gboolean
read_initializers(QsOnnxSource *source, const Onnx__Graph *proto, QsGraph *graph, GError **error)
{
  for (gsize i = 0; i < proto->n_initializer; i++) {
    Onnx__Tensor *initializer = proto->initializer[i];
    QsTensor *tensor = qs_onnx_take_tensor(source, initializer, error);
    if (!tensor)
      return FALSE;
    QsValue *value = define_value(graph, g_steal_pointer(&initializer->name));
    qs_value_set_initializer(value, tensor);
    value->initializer_extra = qs_protobuf_pack(&initializer->base);
  }

  for (gsize i = 0; i < proto->n_sparse_initializer; i++) {
    const Onnx__SparseTensor *sparse = proto->sparse_initializer[i];
    if (!sparse->values)
      continue;
    QsTensor *tensor = qs_onnx_sparse_stand_in(source, sparse, error);
    if (!tensor)
      return FALSE;
    qs_value_set_initializer(define_value(graph, sparse->values->name), tensor);
  }
  return TRUE;
}

static void
read_inputs(const Onnx__Graph *proto, QsGraph *graph)
{
  for (gsize i = 0; i < proto->n_input; i++) {
    QsValue *value = find_or_add_value(graph, proto->input[i]->name);
    gboolean is_formality =
        value->initializer && graph->ir_version < QS_IR_WITH_CONSTANT_INITIALIZERS;
    declare(value, proto->input[i]);
    if (!value->is_input && !is_formality)
      qs_graph_add_input(graph, value);
  }
}

static void
add_captures(QsNode *node, const GPtrArray *names)
{
  g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < names->len; i++) {
    QsValue *value = find_or_add_value(node->graph, g_ptr_array_index(names, i));
    if (g_hash_table_add(added, value))
      qs_node_add_capture(node, value);
  }
}

static gboolean
read_node(QsOnnxSource *source, Onnx__Node *proto, QsGraph *graph, GError **error)
{
  QsNode *node = qs_graph_add_node(graph, qs_protobuf_text(proto->domain),
                                   qs_protobuf_text(proto->op_type), qs_protobuf_text(proto->name));
  g_autoptr(GPtrArray) captures = g_ptr_array_new();

  for (gsize i = 0; i < proto->n_attribute; i++)
    if (!qs_onnx_take_attribute(source, proto->attribute[i], node, captures, error))
      return FALSE;
  if (captures->len > 0)
    add_captures(node, captures);
  for (guint i = 0; i < proto->n_input; i++)
    qs_node_set_input(node, i, *proto->input[i] ? find_or_add_value(graph, proto->input[i]) : NULL);
  for (guint i = 0; i < proto->n_output; i++)
    qs_node_set_output(node, i, *proto->output[i] ? define_value(graph, proto->output[i]) : NULL);

  proto->n_input = proto->n_output = proto->n_attribute = 0;
  proto->name = proto->op_type = proto->domain = NULL;
  node->extra = qs_protobuf_pack(&proto->base);
  return TRUE;
}

static gboolean
read_graph(QsOnnxSource *source, Onnx__Graph *proto, QsGraph *graph, GError **error)
{
  if (!read_initializers(source, proto, graph, error))
    return FALSE;
  read_inputs(proto, graph);
  for (gsize i = 0; i < proto->n_node; i++)
    if (!read_node(source, proto->node[i], graph, error))
      return FALSE;

  for (gsize i = 0; i < proto->n_output; i++) {
    QsValue *value = find_or_add_value(graph, proto->output[i]->name);
    declare(value, proto->output[i]);
    qs_graph_add_output(graph, value);
  }
  for (gsize i = 0; i < proto->n_value_info; i++) {
    QsValue *value = qs_graph_find_value(graph, qs_protobuf_text(proto->value_info[i]->name));
    if (value)
      declare(value, proto->value_info[i]);
  }

  g_free(graph->name);
  graph->name = g_strdup(qs_protobuf_text(g_steal_pointer(&proto->name)));
  proto->n_node = proto->n_initializer = proto->n_input = proto->n_output = proto->n_value_info = 0;
  graph->extra = qs_protobuf_pack(&proto->base);
  return TRUE;
}

static gboolean
load_digest(const QsTensor *tensor, void *data, gpointer user_data, GError **error)
{
  const QsSourceFile *file = user_data;
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
  g_autofree guint8 *chunk = g_malloc(DIGEST_CHUNK_BYTES);
  guint64 size = qs_source_file_size(file);
  gsize digest_length = tensor->n_bytes;

  for (guint64 offset = 0; offset < size; offset += DIGEST_CHUNK_BYTES) {
    gsize length = MIN(DIGEST_CHUNK_BYTES, size - offset);
    if (!qs_source_file_read(file, offset, chunk, length, error))
      return FALSE;
    g_checksum_update(checksum, chunk, (gssize)length);
  }
  g_checksum_get_digest(checksum, data, &digest_length);
  return TRUE;
}

static GBytes *
pack_model_extra(const QsOnnxSource *source, const Onnx__Model *proto)
{
  g_autoptr(GPtrArray) paths = g_ptr_array_new();
  GHashTableIter iter;
  gpointer file;
  g_hash_table_iter_init(&iter, source->weight_files);
  while (g_hash_table_iter_next(&iter, NULL, &file))
    g_ptr_array_add(paths, (gpointer)qs_source_file_path(file));

  Onnx__Model rest = *proto;
  rest.has_ir_version = FALSE;
  rest.graph = NULL;
  rest.n_opset_import = 0;
  rest.weight_files = (char **)paths->pdata;
  rest.n_weight_files = paths->len;
  rest.lost_weights = source->lost_weights ? source->lost_weights->message : NULL;
  return qs_protobuf_pack(&rest.base);
}

/* A file that is cut between two fields is well-formed, and shows it only by what it lacks. */
static gboolean
check_complete(const QsOnnxSource *source, const Onnx__Model *proto, GError **error)
{
  const ProtobufCMessageDescriptor *type = &onnx__model__descriptor;
  if (!proto->graph)
    return qs_onnx_source_reject(source, type, _("it has no graph"), error);
  if (proto->n_opset_import == 0 && (!proto->has_ir_version || proto->ir_version >= IR_WITH_OPSETS))
    return qs_onnx_source_reject(source, type, _("it names no operator set"), error);
  return TRUE;
}

static QsGraph *
build_graph(QsOnnxSource *source, const Onnx__Model *proto, const QsJob *job, GError **error)
{
  g_autoptr(QsGraph) graph = qs_graph_new();
  graph->ir_version = proto->ir_version;
  if (proto->n_opset_import == 0)
    qs_graph_set_opset(graph, QS_DOMAIN_ONNX, 1);
  for (gsize i = 0; i < proto->n_opset_import; i++)
    qs_graph_set_opset(graph, qs_protobuf_text(proto->opset_import[i]->domain),
                       proto->opset_import[i]->version);

  if (!read_graph(source, proto->graph, graph, error) ||
      !qs_job_report(job, 0.6, _("Inferring shapes"), error))
    return NULL;
  qs_graph_finish(graph);
  return g_steal_pointer(&graph);
}

QsModel *
qs_onnx_read(const char *path, const QsJob *job, GError **error)
{
  g_return_val_if_fail(path != NULL, NULL);

  if (!qs_job_report(job, 0, _("Reading the model"), error))
    return NULL;
  g_autoptr(QsOnnxSource) source = qs_onnx_source_open(path, error);
  Onnx__Model *proto = source ? qs_onnx_unpack(source, &onnx__model__descriptor, job, error) : NULL;
  if (!proto || !check_complete(source, proto, error))
    return NULL;
  QsGraph *graph = build_graph(source, proto, job, error);
  if (!graph)
    return NULL;

  g_autoptr(QsModel) model = qs_model_new(path, graph);
  g_free(model->producer);
  model->producer = g_strjoin(" ", qs_protobuf_text(proto->producer_name),
                              qs_protobuf_text(proto->producer_version), NULL);
  g_strstrip(model->producer);
  model->extra = pack_model_extra(source, proto);
  model->digest = qs_tensor_new_lazy(QS_DTYPE_U8, &QS_SHAPE(DIGEST_BYTES), load_digest,
                                     qs_source_file_ref(source->file),
                                     (GDestroyNotify)qs_source_file_unref, error);
  return model->digest ? g_steal_pointer(&model) : NULL;
}
