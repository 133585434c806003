/* A float input times quantized weights becomes MatMulNBits, which keeps the weights in blocks. */
#include "core/targets/ort/ort.h"

#define DEFAULT_BLOCK_SIZE 32

/* The [K, N] weights of a DQ, to be laid out by column and block. */
typedef struct {
  QsTensor *weights;
  QsQuantParams params;
  gsize depth;
  gsize columns;
  gsize block_size;
  gsize n_blocks;
} Source;

/* The index of the scale and zero point for one block of one column. */
static gsize
param_index(const Source *source, gsize block, gsize column)
{
  if (source->params.block_size > 0)
    return block * source->columns + column;
  return source->params.axis < 0 ? 0 : column;
}

/* MatMulNBits is unsigned: signed numbers move up by half the range. */
static void
pack(const Source *source, guint8 *row, gsize index, gint64 number)
{
  gsize bit = index * qs_dtype_bits(source->params.dtype);

  row[bit / 8] |= (guint8)((number - qs_dtype_min(source->params.dtype)) << (bit % 8));
}

static gboolean
load_weights(const QsTensor *tensor, void *data, gpointer user_data, GError **error)
{
  const Source *source = user_data;
  g_autoptr(QsTensor) weights = qs_tensor_dup_loaded(source->weights, error);
  gsize row_bytes = tensor->n_bytes / source->columns;

  if (!weights)
    return FALSE;
  memset(data, 0, tensor->n_bytes);
  for (gsize k = 0; k < source->depth; k++)
    for (gsize n = 0; n < source->columns; n++)
      pack(source, (guint8 *)data + n * row_bytes, k,
           qs_tensor_get_int(weights, k * source->columns + n));
  return TRUE;
}

static void
free_source(gpointer data)
{
  qs_tensor_unref(((Source *)data)->weights);
  g_free(data);
}

/* Fills @inputs[1] to [3]. */
static gboolean
add_operands(QsGraph *graph, const char *name, const Source *source, QsValue **inputs)
{
  const QsQuantParams *params = &source->params;
  gint64 bits = qs_dtype_bits(params->dtype);
  gint64 columns = (gint64)source->columns;
  gint64 n_blocks = (gint64)source->n_blocks;
  gint64 row_bytes = (n_blocks * bits + 7) / 8;
  g_autoptr(QsTensor) scales =
      qs_tensor_new(params->scale->dtype, &QS_SHAPE(columns, n_blocks), NULL);
  g_autoptr(QsTensor) zero_points = qs_tensor_new(QS_DTYPE_U8, &QS_SHAPE(columns, row_bytes), NULL);

  qs_tensor_ref(source->weights);
  g_autoptr(QsTensor) weights = qs_tensor_new_lazy(
      QS_DTYPE_U8, &QS_SHAPE(columns, n_blocks, (gint64)source->block_size * bits / 8),
      load_weights, g_memdup2(source, sizeof *source), free_source, NULL);
  if (!weights || !scales || !zero_points)
    return FALSE;

  for (gsize n = 0; n < source->columns; n++) {
    for (gsize block = 0; block < source->n_blocks; block++) {
      gsize index = param_index(source, block, n);
      qs_tensor_set(scales, n * source->n_blocks + block, qs_tensor_get(params->scale, index));
      pack(source, (guint8 *)qs_tensor_edit(zero_points) + n * (gsize)row_bytes, block,
           params->zero_point ? qs_tensor_get_int(params->zero_point, index) : 0);
    }
  }
  inputs[1] = qs_graph_add_constant(graph, name, "_blocks", g_steal_pointer(&weights));
  inputs[2] = qs_graph_add_constant(graph, name, "_scales", g_steal_pointer(&scales));
  inputs[3] = qs_graph_add_constant(graph, name, "_zero_points", g_steal_pointer(&zero_points));
  return TRUE;
}

static gboolean
layout_is_accepted(const QsPassContext *context, const QsQuantParams *params)
{
  gint64 block = params->block_size;

  if (!qs_dtype_is_integer(params->dtype) || qs_dtype_bits(params->dtype) > 8 ||
      (params->zero_point && params->zero_point->dtype != params->dtype))
    return FALSE;
  if (block > 0)
    return params->axis == 0 && block >= 16 && block <= 256 && (block & (block - 1)) == 0;
  return context->version >= QS_ORT_WIDER_NBITS &&
         (params->axis == 1 || params->scale->shape.rank == 0);
}

static gboolean
is_plain_product(const QsPassContext *context, const QsNode *node)
{
  const QsValue *bias = qs_node_input(node, 2);

  if (!qs_node_is(node, "Gemm"))
    return qs_node_is(node, "MatMul");
  return context->version >= QS_ORT_WIDER_NBITS && !qs_node_get_int(node, "transA", 0) &&
         !qs_node_get_int(node, "transB", 0) && qs_node_get_float(node, "alpha", 1) == 1 &&
         qs_node_get_float(node, "beta", 1) == 1 &&
         (!bias || (bias->type.shape.rank == 1 &&
                    bias->type.shape.dims[0] == qs_node_input(node, 1)->type.shape.dims[1]));
}

gboolean
qs_ort_select_nbits(const QsPassContext *context, QsGroup *group)
{
  QsNode *node = group->node;
  const QsNode *dq = qs_group_dq(group, 1);
  Source source = {.weights = dq ? qs_value_constant(qs_node_input(dq, 0)) : NULL};

  if (!source.weights || source.weights->shape.rank != 2 || source.weights->count == 0 ||
      !is_plain_product(context, node) || qs_group_dq(group, 0) || qs_any_q(group->result) ||
      !qs_value_only_consumer(qs_node_input(dq, 0)) ||
      !qs_value_only_consumer(qs_node_input(dq, 1)) ||
      !qs_node_get_quant_params(dq, &source.params) || !layout_is_accepted(context, &source.params))
    return FALSE;

  source.depth = (gsize)source.weights->shape.dims[0];
  source.columns = (gsize)source.weights->shape.dims[1];
  source.block_size =
      source.params.block_size > 0 ? (gsize)source.params.block_size : DEFAULT_BLOCK_SIZE;
  source.n_blocks = (source.depth - 1) / source.block_size + 1;

  QsValue *inputs[6] = {qs_node_input(node, 0), [5] = qs_node_input(node, 2)};
  if (!add_operands(node->graph, qs_node_input(dq, 0)->name, &source, inputs))
    return FALSE;
  qs_decline_log_add_oversight(context->log, QS_OVERSIGHT_ROUNDED_INPUT, node,
                               qs_node_input(dq, 0));
  qs_node_add_origins(node, dq);
  qs_node_set_op(node, QS_DOMAIN_MICROSOFT, "MatMulNBits");
  qs_node_set_inputs(node, inputs, G_N_ELEMENTS(inputs));
  g_ptr_array_set_size(node->attrs, 0);
  qs_node_set_attr(node, qs_attr_new_int("K", (gint64)source.depth));
  qs_node_set_attr(node, qs_attr_new_int("N", (gint64)source.columns));
  qs_node_set_attr(node, qs_attr_new_int("bits", qs_dtype_bits(source.params.dtype)));
  qs_node_set_attr(node, qs_attr_new_int("block_size", (gint64)source.block_size));
  return TRUE;
}
