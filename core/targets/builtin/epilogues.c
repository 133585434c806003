/* Float work that a layer does while its results are still in cache. */
#include "core/targets/builtin/builtin.h"

static gboolean
fuse_add(QsPassContext *context, QsNode *conv)
{
  QsValue *output = qs_node_output(conv, 0);
  QsNode *add = qs_only_consumer_if(output, "Add");

  if (!qs_node_is(conv, "Conv") || !add || output->type.dtype != QS_DTYPE_F32)
    return FALSE;

  QsValue *skip = qs_other_input(add, output);
  if (!qs_shape_is_static(&output->type.shape) ||
      !qs_shape_equal(&output->type.shape, &skip->type.shape))
    return FALSE;
  qs_node_set_op(conv, QS_DOMAIN_MICROSOFT, "FusedConv");
  qs_node_set_input(conv, 3, skip);
  qs_absorb(conv, add);
  return TRUE;
}

const QsPass qs_builtin_conv_add = {"conv-add", fuse_add};

/* Returns: @skip in the shape of the output of @gemm, or NULL */
static QsValue *
arrange_skip(const QsNode *gemm, const QsValue *result, QsValue *skip)
{
  const QsShape *shape = &qs_node_output(gemm, 0)->type.shape;

  if (!qs_shape_is_static(shape) || !qs_shape_is_static(&result->type.shape) ||
      !qs_shape_equal(&result->type.shape, &skip->type.shape))
    return NULL;
  if (qs_shape_equal(shape, &skip->type.shape))
    return skip;

  QsValue *matrix = qs_add_twin(gemm->graph, skip, "_matrix");
  QsValue *dims = qs_graph_add_constant(gemm->graph, matrix->name, "_shape",
                                        qs_tensor_new_ints(shape->dims, 2));
  matrix->origin = QS_NO_HANDLE;
  qs_add_op(gemm, "Reshape", (QsValue *[]){skip, dims, NULL}, matrix);
  return matrix;
}

static gboolean
has_plain_bias(const QsNode *gemm)
{
  const QsValue *bias = qs_node_input(gemm, 2);

  return !bias || (bias->type.shape.rank == 1 && qs_node_get_float(gemm, "beta", 1) == 1 &&
                   bias->type.shape.dims[0] == qs_node_output(gemm, 0)->type.shape.dims[1]);
}

/* A Gemm that stands for a MatMul has a Reshape behind it, which then comes last. */
static gboolean
fuse_into_gemm(QsPassContext *context, QsNode *gemm)
{
  QsValue *product = qs_node_output(gemm, 0);

  if (!qs_node_is(gemm, "Gemm") || product->type.dtype != QS_DTYPE_F32)
    return FALSE;

  QsNode *reshape = qs_only_consumer_if(product, "Reshape");
  const QsValue *result = reshape ? qs_node_output(reshape, 0) : product;
  QsNode *next = qs_value_only_consumer(result);
  QsValue *skip = qs_node_is(next, "Add") && has_plain_bias(gemm)
                      ? arrange_skip(gemm, result, qs_other_input(next, result))
                      : NULL;
  if (skip)
    qs_node_set_input(gemm, 3, skip);
  else if (qs_node_is(next, "Gelu") &&
           g_str_equal(qs_node_get_string(next, "approximate", "none"), "none"))
    qs_node_set_attr(gemm, qs_attr_new_string("activation", "Gelu", -1));
  else
    return FALSE;
  qs_node_set_op(gemm, QS_DOMAIN_MICROSOFT, "FusedGemm");
  qs_node_add_origins(gemm, next);
  if (reshape)
    product->origin = QS_NO_HANDLE;
  qs_absorb(reshape ? reshape : gemm, next);
  return TRUE;
}

const QsPass qs_builtin_gemm_epilogue = {"gemm-epilogue", fuse_into_gemm};
