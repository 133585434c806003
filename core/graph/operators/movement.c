/* Operators that rearrange, pick or repeat elements. */
#include "core/graph/infer-private.h"

#include "core/graph/elements.h"
#include "core/graph/geometry.h"

#include <glib/gi18n-lib.h>

/* The input's rank, with every size unknown. */
static void
keep_rank(QsInference *inference)
{
  QsShape *output = &qs_infer_output(inference, 0)->shape;

  output->rank = qs_infer_input(inference, 0)->shape.rank;
  for (int i = 0; i < output->rank; i++)
    output->dims[i] = QS_DIM_UNKNOWN;
}

void
qs_infer_transpose(QsInference *inference)
{
  const QsShape *input = &qs_infer_input(inference, 0)->shape;
  int permutation[QS_MAX_RANK];

  keep_rank(inference);
  if (qs_node_get_permutation(inference->node, input->rank, permutation)) {
    for (int i = 0; i < input->rank; i++)
      qs_infer_output(inference, 0)->shape.dims[i] = input->dims[permutation[i]];
  } else if (input->rank >= 0) {
    qs_infer_fail(inference, _("The axes of this %s do not fit its input."), inference->node->op);
  }
}

void
qs_infer_concat(QsInference *inference)
{
  gboolean is_quantized = qs_node_is(inference->node, "QLinearConcat");
  guint first = is_quantized ? 2 : 0, stride = is_quantized ? 3 : 1;
  QsShape output = qs_infer_input(inference, first)->shape;
  int axis = qs_infer_axis(inference, &output, 1);

  for (guint slot = first + stride; axis >= 0 && slot < inference->node->inputs->len;
       slot += stride) {
    QsShape part = qs_infer_input(inference, slot)->shape;
    gint64 size = part.rank == output.rank ? part.dims[axis] : QS_DIM_UNKNOWN;

    part.dims[axis] = output.dims[axis];
    if (!qs_shape_compatible(&output, &part))
      qs_infer_fail_shapes(inference, &output, &qs_infer_input(inference, slot)->shape);
    for (int i = 0; i < output.rank && part.rank == output.rank; i++)
      if (part.dims[i] >= 0 || output.dims[i] == QS_DIM_UNKNOWN)
        output.dims[i] = part.dims[i];
    output.dims[axis] = size < 0 ? QS_DIM_UNKNOWN : qs_dim_add(output.dims[axis], size);
  }
  qs_infer_output(inference, 0)->shape = output;
}

void
qs_infer_split(QsInference *inference)
{
  const QsNode *node = inference->node;
  const QsShape *input = &qs_infer_input(inference, 0)->shape;
  int axis = qs_infer_axis(inference, input, 0);
  int n_parts = (int)node->outputs->len;
  g_autofree gint64 *sizes = g_new(gint64, n_parts + 1);
  int n_sizes = qs_node_get_list(node, "split", 1, sizes, n_parts);

  qs_infer_expect_shape(inference, 1);
  if (axis < 0)
    return;
  gint64 whole = input->dims[axis];
  gint64 left = whole;
  for (int i = 0; i < n_parts; i++) {
    gint64 size = QS_DIM_UNKNOWN;
    if (n_sizes == n_parts)
      size = MAX(sizes[i], QS_DIM_UNKNOWN);
    else if (n_sizes == 0 && whole >= 0)
      size = MIN(whole / n_parts + (whole % n_parts != 0), left);
    left = size < 0 ? QS_DIM_UNKNOWN : qs_dim_add(left, -size);
    qs_infer_output(inference, (guint)i)->shape = *input;
    qs_infer_output(inference, (guint)i)->shape.dims[axis] = size;
  }
  if (whole >= 0 && n_sizes == n_parts && left != 0)
    qs_infer_fail(inference, _("The parts of this Split do not add up to %ld."), (long)whole);
}

void
qs_infer_slice(QsInference *inference)
{
  QsShape *output = &qs_infer_output(inference, 0)->shape;
  gint64 axes[QS_MAX_RANK];
  QsSlice slice;

  qs_infer_expect_shape(inference, 1);
  if (qs_node_get_slice(inference->node, &slice)) {
    *output = slice.output;
    return;
  }

  int n_axes = qs_node_get_list(inference->node, "axes", 3, axes, QS_MAX_RANK);
  if (n_axes <= 0) {
    keep_rank(inference);
    return;
  }
  *output = qs_infer_input(inference, 0)->shape;
  for (int i = 0; i < n_axes; i++)
    if (qs_shape_axis(output, axes[i]) >= 0)
      output->dims[qs_shape_axis(output, axes[i])] = QS_DIM_UNKNOWN;
}

static void
infer_gathered(QsInference *inference, const QsShape *data, int axis)
{
  const QsShape *indices = &qs_infer_input(inference, 1)->shape;
  QsShape *output = &qs_infer_output(inference, 0)->shape;

  if (axis < 0 || indices->rank < 0)
    return;
  *output = *data;
  output->rank = axis;
  for (int i = 0; i < indices->rank; i++)
    qs_infer_append(inference, output, indices->dims[i]);
  for (int i = axis + 1; i < data->rank; i++)
    qs_infer_append(inference, output, data->dims[i]);
}

void
qs_infer_gather(QsInference *inference)
{
  const QsShape *data = &qs_infer_input(inference, 0)->shape;

  infer_gathered(inference, data, qs_infer_axis(inference, data, 0));
}

void
qs_infer_gather_blocks(QsInference *inference)
{
  const QsType *data = qs_infer_input(inference, 0);
  QsShape numbers = data->shape;
  gint64 bits = qs_node_get_int(inference->node, "bits", 4);
  gint64 *last = &numbers.dims[MAX(numbers.rank - 1, 0)];

  qs_infer_output(inference, 0)->dtype = qs_infer_input(inference, 2)->dtype;
  if (data->dtype == QS_DTYPE_U8 && (bits == 2 || bits == 4) && numbers.rank > 0)
    *last = *last >= 0 && *last < G_MAXINT64 / 4 ? *last * (8 / bits) : QS_DIM_UNKNOWN;
  infer_gathered(inference, &numbers,
                 qs_shape_axis(&numbers, qs_node_get_int(inference->node, "gather_axis", 0)));
}

void
qs_infer_gather_elements(QsInference *inference)
{
  qs_infer_output(inference, 0)->shape = qs_infer_input(inference, 1)->shape;
}

void
qs_infer_gather_tuples(QsInference *inference)
{
  const QsShape *data = &qs_infer_input(inference, 0)->shape;
  const QsShape *indices = &qs_infer_input(inference, 1)->shape;
  QsShape *output = &qs_infer_output(inference, 0)->shape;
  gint64 n_batch_axes = qs_node_get_int(inference->node, "batch_dims", 0);
  gint64 length = indices->rank > 0 ? indices->dims[indices->rank - 1] : 0;

  if (data->rank < 0 || indices->rank < 0 || length < 0)
    return;
  if (n_batch_axes < 0 || n_batch_axes >= indices->rank || length > data->rank - n_batch_axes) {
    qs_infer_fail_shapes(inference, data, indices);
    return;
  }
  *output = *indices;
  output->rank--;
  for (gint64 i = n_batch_axes + length; i < data->rank; i++)
    qs_infer_append(inference, output, data->dims[i]);
}

void
qs_infer_one_hot(QsInference *inference)
{
  const QsValue *depth = qs_node_input(inference->node, 1);
  QsShape output = qs_infer_input(inference, 0)->shape;
  gint64 length = QS_DIM_UNKNOWN;
  QsElements elements;

  if (output.rank < 0)
    return;
  if (qs_value_get_elements(depth, &elements) && elements.count == 1)
    length = qs_element_to_dim(elements.items[0]);
  else if (qs_value_data(depth))
    length = MAX(qs_tensor_get_int(qs_value_data(depth), 0), QS_DIM_UNKNOWN);
  qs_infer_append(inference, &output, length);
  int axis = qs_infer_axis(inference, &output, -1);
  qs_infer_output(inference, 0)->shape = qs_shape_move_axis(&output, -1, axis);
}

void
qs_infer_compress(QsInference *inference)
{
  QsShape *output = &qs_infer_output(inference, 0)->shape;

  if (!qs_node_attr(inference->node, "axis")) {
    *output = QS_SHAPE(QS_DIM_UNKNOWN);
    return;
  }
  *output = qs_infer_input(inference, 0)->shape;
  int axis = qs_infer_axis(inference, output, 0);
  if (axis >= 0)
    output->dims[axis] = QS_DIM_UNKNOWN;
}

void
qs_infer_tile(QsInference *inference)
{
  const QsShape *input = &qs_infer_input(inference, 0)->shape;
  QsElements repeats;

  if (qs_node_opset(inference->node) >= 6)
    qs_infer_expect_shape(inference, 1);
  keep_rank(inference);
  if (!qs_value_get_elements(qs_node_input(inference->node, 1), &repeats) ||
      repeats.count != input->rank)
    return;
  for (int i = 0; i < input->rank; i++)
    qs_infer_output(inference, 0)->shape.dims[i] =
        qs_dim_multiply(input->dims[i], qs_element_to_dim(repeats.items[i]));
}

void
qs_infer_pad(QsInference *inference)
{
  QsShape output = qs_infer_input(inference, 0)->shape;
  gint64 pads[2 * QS_MAX_RANK];
  int axes[QS_MAX_RANK] = {0};
  int n_axes = qs_node_get_axes(inference->node, 3, axes);

  if (qs_node_opset(inference->node) >= 6)
    qs_infer_expect_shape(inference, 1);
  keep_rank(inference);
  if (n_axes < 0 ||
      qs_node_get_list(inference->node, "pads", 1, pads, 2 * QS_MAX_RANK) != 2 * n_axes)
    return;
  for (int i = 0; i < n_axes; i++)
    output.dims[axes[i]] =
        qs_dim_add(qs_dim_add(output.dims[axes[i]], MAX(pads[i], pads[n_axes + i])),
                   MIN(pads[i], pads[n_axes + i]));
  qs_infer_output(inference, 0)->shape = output;
}

void
qs_infer_resize(QsInference *inference)
{
  QsResize resize;

  if (qs_node_get_resize(inference->node, &resize))
    qs_infer_output(inference, 0)->shape = resize.output;
  else if (qs_infer_input(inference, 0)->shape.rank >= 0)
    qs_infer_fail(inference, _("This %s needs a scale or a size for each of its axes."),
                  inference->node->op);
}

static gint64
divide_dim(QsInference *inference, gint64 dim, gint64 divisor)
{
  if (dim >= 0 && dim % divisor != 0)
    qs_infer_fail(inference, _("The block size of this %s does not divide its input."),
                  inference->node->op);
  return dim < 0 ? QS_DIM_UNKNOWN : dim / divisor;
}

static gint64
read_block_size(QsInference *inference)
{
  return CLAMP(qs_node_get_int(inference->node, "blocksize", 1), 1, G_MAXINT32);
}

void
qs_infer_depth_to_space(QsInference *inference)
{
  const QsShape *input = &qs_infer_input(inference, 0)->shape;
  gint64 block = read_block_size(inference);

  qs_infer_expect_shape(inference, 1);
  if (input->rank == 4)
    qs_infer_output(inference, 0)->shape =
        QS_SHAPE(input->dims[0], divide_dim(inference, input->dims[1], block * block),
                 qs_dim_multiply(input->dims[2], block), qs_dim_multiply(input->dims[3], block));
}

void
qs_infer_space_to_depth(QsInference *inference)
{
  const QsShape *input = &qs_infer_input(inference, 0)->shape;
  gint64 block = read_block_size(inference);

  qs_infer_expect_shape(inference, 1);
  if (input->rank == 4)
    qs_infer_output(inference, 0)->shape = QS_SHAPE(
        input->dims[0], qs_dim_multiply(input->dims[1], block * block),
        divide_dim(inference, input->dims[2], block), divide_dim(inference, input->dims[3], block));
}

void
qs_infer_non_zero(QsInference *inference)
{
  *qs_infer_output(inference, 0) =
      (QsType){QS_DTYPE_S64, QS_SHAPE(qs_infer_input(inference, 0)->shape.rank, QS_DIM_UNKNOWN)};
}

void
qs_infer_suppression(QsInference *inference)
{
  *qs_infer_output(inference, 0) = (QsType){QS_DTYPE_S64, QS_SHAPE(QS_DIM_UNKNOWN, 3)};
}

void
qs_infer_grid_sample(QsInference *inference)
{
  const QsShape *image = &qs_infer_input(inference, 0)->shape;
  const QsShape *grid = &qs_infer_input(inference, 1)->shape;
  QsShape *output = &qs_infer_output(inference, 0)->shape;

  if (image->rank < 0 || grid->rank < 0)
    return;
  *output = qs_shape_move_axis(grid, -1, 1);
  if (image->rank < 3 || grid->rank != image->rank ||
      !qs_shape_compatible(&QS_SHAPE(output->dims[0], output->dims[1]),
                           &QS_SHAPE(image->dims[0], image->rank - 2)))
    qs_infer_fail_shapes(inference, image, grid);
  output->dims[1] = image->dims[1];
}

void
qs_infer_roi_align(QsInference *inference)
{
  qs_infer_output(inference, 0)->shape =
      QS_SHAPE(qs_infer_dim(inference, 1, 2, 0), qs_infer_dim(inference, 0, 4, 1),
               qs_infer_size_attr(inference, "output_height", 1),
               qs_infer_size_attr(inference, "output_width", 1));
}
