/* Convolutions, pools, matrix products and reductions. */
#include "core/graph/infer-private.h"

#include "core/graph/geometry.h"

#include <glib/gi18n-lib.h>

static gboolean
sizes_differ(gint64 a, gint64 b)
{
  return a >= 0 && b >= 0 && a != b;
}

/* Sets the output's shape to the input's, with the window's spatial size. */
static gboolean
slide_window(QsInference *inference, const QsShape *weight, QsWindow *window)
{
  const QsShape *input = &qs_infer_input(inference, 0)->shape;
  QsShape *output = &qs_infer_output(inference, 0)->shape;

  if (input->rank < 0 || qs_node_get_int(inference->node, "channels_last", 0))
    return FALSE;
  if (!qs_node_get_window(inference->node, input, weight, window)) {
    g_autofree char *text = qs_shape_to_string(input);
    if (!weight || qs_shape_is_static(weight))
      qs_infer_fail(inference,
                    _("The kernel, strides or pads of this %s do not fit its input, %s."),
                    inference->node->op, text);
    return FALSE;
  }
  *output = *input;
  for (int i = 0; i < window->rank; i++)
    output->dims[i + 2] = window->output[i];
  return TRUE;
}

static void
infer_conv(QsInference *inference, guint weight_slot)
{
  const QsShape *input = &qs_infer_input(inference, 0)->shape;
  const QsShape *weight = &qs_infer_input(inference, weight_slot)->shape;
  gint64 groups = qs_node_get_int(inference->node, "group", 1);
  QsWindow window;

  if (weight->rank < 0 || !slide_window(inference, weight, &window))
    return;
  if (weight->rank != input->rank || groups < 1 ||
      sizes_differ(input->dims[1], qs_dim_multiply(weight->dims[1], groups)) ||
      (weight->dims[0] > 0 && weight->dims[0] % groups != 0))
    qs_infer_fail_shapes(inference, input, weight);
  else
    qs_infer_output(inference, 0)->shape.dims[1] = weight->dims[0];
}

void
qs_infer_conv(QsInference *inference)
{
  infer_conv(inference, 1);
}

void
qs_infer_conv_integer(QsInference *inference)
{
  infer_conv(inference, 1);
  qs_infer_output(inference, 0)->dtype = QS_DTYPE_S32;
}

/* Quantized by the scale in @slot and the zero point after it; float32 without them. */
static QsDtype
optionally_quantized(const QsInference *inference, guint slot)
{
  return qs_node_input(inference->node, slot) ? qs_infer_quantized_dtype(inference, slot + 1)
                                              : QS_DTYPE_F32;
}

void
qs_infer_qlinear_conv(QsInference *inference)
{
  infer_conv(inference, 3);
  qs_infer_output(inference, 0)->dtype = optionally_quantized(inference, 6);
}

void
qs_infer_conv_transpose(QsInference *inference)
{
  const QsNode *node = inference->node;
  const QsShape *input = &qs_infer_input(inference, 0)->shape;
  const QsShape *weight = &qs_infer_input(inference, 1)->shape;
  QsShape *output = &qs_infer_output(inference, 0)->shape;
  gsize n_sizes, n_extras;
  const gint64 *sizes = qs_node_get_ints(node, "output_shape", &n_sizes);
  const gint64 *extras = qs_node_get_ints(node, "output_padding", &n_extras);
  QsWindow window;

  if (weight->rank != input->rank || !slide_window(inference, weight, &window))
    return;
  output->dims[1] = qs_dim_multiply(weight->dims[1], MAX(qs_node_get_int(node, "group", 1), 1));
  for (int i = 0; i < window.rank; i++) {
    gint64 size = qs_dim_multiply(input->dims[i + 2], window.stride[i]);
    if (n_sizes >= (gsize)window.rank) {
      size = MAX(sizes[n_sizes - (gsize)(window.rank - i)], QS_DIM_UNKNOWN);
    } else if (!g_str_has_prefix(qs_node_get_string(node, "auto_pad", ""), "SAME")) {
      size = qs_dim_add(size, (window.kernel[i] - 1) * window.dilation[i] + 1 - window.stride[i] -
                                  window.pad_begin[i] - window.pad_end[i]);
      size = qs_dim_add(size, (gsize)i < n_extras ? extras[i] : 0);
    }
    output->dims[i + 2] = size;
  }
}

static void
type_pool(QsInference *inference)
{
  if (qs_node_has_flag(inference->node, QS_OP_INTEGER))
    qs_infer_output(inference, 0)->dtype = qs_infer_quantized_dtype(inference, 4);
}

void
qs_infer_pool(QsInference *inference)
{
  QsWindow window;

  slide_window(inference, NULL, &window);
  type_pool(inference);
  *qs_infer_output(inference, 1) = (QsType){QS_DTYPE_S64, qs_infer_output(inference, 0)->shape};
}

void
qs_infer_global_pool(QsInference *inference)
{
  QsShape *output = &qs_infer_output(inference, 0)->shape;

  type_pool(inference);
  if (qs_node_get_int(inference->node, "channels_last", 0))
    return;
  *output = qs_infer_input(inference, 0)->shape;
  for (int i = 2; i < output->rank; i++)
    output->dims[i] = 1;
}

static void
transpose_matrix(QsShape *shape)
{
  if (shape->rank >= 2) {
    gint64 rows = shape->dims[shape->rank - 2];
    shape->dims[shape->rank - 2] = shape->dims[shape->rank - 1];
    shape->dims[shape->rank - 1] = rows;
  }
}

static void
infer_product(QsInference *inference, guint b_slot)
{
  const QsNode *node = inference->node;
  QsShape a = qs_infer_input(inference, 0)->shape;
  QsShape b = qs_infer_input(inference, b_slot)->shape;
  QsShape *output = &qs_infer_output(inference, 0)->shape;

  if (a.rank < 0 || b.rank < 0 || qs_node_get_int(node, "transBatchA", 0) ||
      qs_node_get_int(node, "transBatchB", 0))
    return;
  if (qs_node_get_int(node, "transA", 0))
    transpose_matrix(&a);
  if (qs_node_get_int(node, "transB", 0))
    transpose_matrix(&b);

  QsShape a_batch = a, b_batch = b;
  a_batch.rank = MAX(a.rank - 2, 0);
  b_batch.rank = MAX(b.rank - 2, 0);
  if (a.rank == 0 || b.rank == 0 || sizes_differ(a.dims[a.rank - 1], b.dims[b_batch.rank]) ||
      !qs_shape_broadcast(&a_batch, &b_batch, output)) {
    qs_infer_fail_shapes(inference, &a, &b);
    return;
  }
  if (a.rank > 1)
    qs_infer_append(inference, output, a.dims[a.rank - 2]);
  if (b.rank > 1)
    qs_infer_append(inference, output, b.dims[b.rank - 1]);
}

void
qs_infer_matmul(QsInference *inference)
{
  infer_product(inference, 1);
}

void
qs_infer_matmul_integer(QsInference *inference)
{
  infer_product(inference, 1);
  qs_infer_output(inference, 0)->dtype = QS_DTYPE_S32;
}

void
qs_infer_matmul_to_float(QsInference *inference)
{
  infer_product(inference, 1);
  qs_infer_output(inference, 0)->dtype = qs_infer_input(inference, 2)->dtype;
}

void
qs_infer_qlinear_matmul(QsInference *inference)
{
  infer_product(inference, 3);
  qs_infer_output(inference, 0)->dtype = qs_infer_quantized_dtype(inference, 7);
}

void
qs_infer_matmul_nbits(QsInference *inference)
{
  QsShape *output = &qs_infer_output(inference, 0)->shape;

  qs_infer_same(inference);
  if (output->rank > 0)
    output->dims[output->rank - 1] = MAX(qs_node_get_int(inference->node, "N", -1), QS_DIM_UNKNOWN);
}

static void
infer_gemm(QsInference *inference, guint b_slot, guint c_slot)
{
  const QsShape *a = &qs_infer_input(inference, 0)->shape;
  const QsShape *b = &qs_infer_input(inference, b_slot)->shape;
  const QsShape *c = &qs_infer_input(inference, c_slot)->shape;
  QsShape *output = &qs_infer_output(inference, 0)->shape;
  QsShape merged;

  if ((a->rank >= 0 && a->rank != 2) || (b->rank >= 0 && b->rank != 2))
    qs_infer_fail_shapes(inference, a, b);
  infer_product(inference, b_slot);
  if (!qs_shape_broadcast(output, c, &merged) || !qs_shape_compatible(output, &merged))
    qs_infer_fail_shapes(inference, output, c);
}

void
qs_infer_gemm(QsInference *inference)
{
  infer_gemm(inference, 1, 2);
}

void
qs_infer_qgemm(QsInference *inference)
{
  infer_gemm(inference, 3, 6);
  qs_infer_output(inference, 0)->dtype = optionally_quantized(inference, 7);
}

void
qs_infer_recurrent(QsInference *inference)
{
  const QsNode *node = inference->node;
  const QsShape *input = &qs_infer_input(inference, 0)->shape;
  gint64 directions = g_str_equal(qs_node_get_string(node, "direction", ""), "bidirectional") + 1;
  gint64 hidden = MAX(qs_node_get_int(node, "hidden_size", -1), QS_DIM_UNKNOWN);
  gboolean batch_first = qs_node_get_int(node, "layout", 0) != 0;

  if (input->rank != 3)
    return;
  qs_infer_output(inference, 0)->shape =
      batch_first ? QS_SHAPE(input->dims[0], input->dims[1], directions, hidden)
                  : QS_SHAPE(input->dims[0], directions, input->dims[1], hidden);
  for (guint state = 1; state <= 2; state++)
    qs_infer_output(inference, state)->shape = batch_first
                                                   ? QS_SHAPE(input->dims[0], directions, hidden)
                                                   : QS_SHAPE(directions, input->dims[1], hidden);
}

static void
reduce_axes(QsInference *inference, guint mask)
{
  const QsShape *input = &qs_infer_input(inference, 0)->shape;
  QsShape *output = &qs_infer_output(inference, 0)->shape;

  *output = QS_SHAPE_SCALAR;
  for (int i = 0; i < input->rank; i++) {
    if (!(mask & 1u << i))
      qs_infer_append(inference, output, input->dims[i]);
    else if (qs_node_get_int(inference->node, "keepdims", 1))
      qs_infer_append(inference, output, 1);
  }
}

void
qs_infer_reduce(QsInference *inference)
{
  guint mask;

  if (qs_node_get_reduced_axes(inference->node, &mask))
    reduce_axes(inference, mask);
}

void
qs_infer_arg_reduce(QsInference *inference)
{
  int axis = qs_infer_axis(inference, &qs_infer_input(inference, 0)->shape, 0);

  qs_infer_output(inference, 0)->dtype = QS_DTYPE_S64;
  if (axis >= 0)
    reduce_axes(inference, 1u << axis);
}

void
qs_infer_top_k(QsInference *inference)
{
  QsShape shape = qs_infer_input(inference, 0)->shape;
  int axis = qs_infer_axis(inference, &shape, -1);
  gint64 k = qs_node_get_int(inference->node, "k", -1);

  qs_value_get_ints(qs_node_input(inference->node, 1), &k, 1);
  if (axis >= 0)
    shape.dims[axis] = MAX(k, QS_DIM_UNKNOWN);
  qs_infer_output(inference, 0)->shape = shape;
  *qs_infer_output(inference, 1) = (QsType){QS_DTYPE_S64, shape};
}
