#include "core/passes/common/common.h"

#include "core/passes/edit.h"

static gboolean
addend_suits_gemm(const QsShape *addend, const QsShape *a, gint64 columns)
{
  if (addend->rank == 1)
    return qs_dims_match(addend->dims[0], columns);
  if (addend->rank != 2 || a->rank != 2)
    return FALSE;
  if (qs_dims_match(addend->dims[0], a->dims[0]))
    return addend->dims[1] == 1 || qs_dims_match(addend->dims[1], columns);
  return addend->dims[0] == 1 && qs_dims_match(addend->dims[1], columns);
}

static void
add_reshape(const QsNode *owner, QsValue *input, const QsShape *shape, QsValue *output)
{
  QsValue *dims = qs_graph_add_constant(owner->graph, output->name, "_shape",
                                        qs_tensor_new_ints(shape->dims, (gsize)shape->rank));

  qs_add_op(owner, "Reshape", (QsValue *[]){input, dims, NULL}, output);
}

static void
wrap_in_reshapes(QsNode *gemm)
{
  QsValue *input = qs_node_input(gemm, 0);
  QsValue *output = qs_node_output(gemm, 0);
  QsShape shape = input->type.shape;
  gint64 rows = qs_shape_count_range(&shape, 0, shape.rank - 1);
  QsValue *matrix = qs_add_twin(gemm->graph, input, "_matrix");
  QsValue *product = qs_detach_from_producer(output, "_matrix");

  /* In another shape, they are no longer the source's tensors. */
  matrix->origin = product->origin = QS_NO_HANDLE;
  add_reshape(gemm, input, &QS_SHAPE(rows, shape.dims[shape.rank - 1]), matrix);
  qs_node_set_input(gemm, 0, matrix);
  qs_node_infer(gemm, NULL);
  shape.dims[shape.rank - 1] = qs_node_input(gemm, 1)->type.shape.dims[1];
  add_reshape(gemm, product, &shape, output);
}

static gboolean
fuse_matmul_add(QsPassContext *context, QsNode *matmul)
{
  QsValue *product = qs_node_output(matmul, 0);
  QsNode *add = qs_only_consumer_if(product, "Add");

  if (!qs_node_is(matmul, "MatMul") || !add || !qs_dtype_is_float(product->type.dtype))
    return FALSE;

  const QsShape *a = &qs_node_input(matmul, 0)->type.shape;
  const QsShape *b = &qs_node_input(matmul, 1)->type.shape;
  QsValue *addend = qs_other_input(add, product);
  gboolean is_matrix = a->rank == 2;
  if (b->rank != 2 || addend->type.dtype != product->type.dtype ||
      !addend_suits_gemm(&addend->type.shape, a, b->dims[1]) ||
      (!is_matrix && (qs_shape_count(a) <= 0 || qs_shape_count(b) <= 0)))
    return FALSE;

  qs_node_set_op(matmul, QS_DOMAIN_ONNX, "Gemm");
  qs_node_set_input(matmul, 2, addend);
  qs_absorb(matmul, add);
  if (!is_matrix)
    wrap_in_reshapes(matmul);
  return TRUE;
}

const QsPass qs_pass_matmul_add = {"matmul-add", fuse_matmul_add};
