/* Operators that rearrange, pick or repeat elements. */
#include "core/graph/infer-private.h"

#include "core/graph/elements.h"
#include "core/graph/geometry.h"

#include <glib/gi18n-lib.h>
#include <math.h>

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

static void
concatenate(QsInference *inference, guint first, guint stride)
{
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
qs_infer_concat(QsInference *inference)
{
  concatenate(inference, 0, 1);
}

void
qs_infer_qlinear_concat(QsInference *inference)
{
  concatenate(inference, 2, 3);
  qs_infer_output(inference, 0)->dtype = qs_infer_quantized_dtype(inference, 1);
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

void
qs_infer_gather(QsInference *inference)
{
  const QsShape *data = &qs_infer_input(inference, 0)->shape;
  const QsShape *indices = &qs_infer_input(inference, 1)->shape;
  QsShape *output = &qs_infer_output(inference, 0)->shape;
  int axis = qs_infer_axis(inference, data, 0);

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
qs_infer_gather_elements(QsInference *inference)
{
  qs_infer_output(inference, 0)->shape = qs_infer_input(inference, 1)->shape;
}

void
qs_infer_tile(QsInference *inference)
{
  const QsShape *input = &qs_infer_input(inference, 0)->shape;
  QsElements repeats;

  keep_rank(inference);
  if (!qs_value_get_elements(qs_node_input(inference->node, 1), &repeats) ||
      repeats.count != input->rank)
    return;
  for (int i = 0; i < input->rank; i++)
    qs_infer_output(inference, 0)->shape.dims[i] =
        qs_dim_multiply(input->dims[i], qs_element_to_dim(repeats.items[i]));
}

/* The axes that an attribute or input @slot lists, or else all. Returns: how many, or -1 */
static int
list_axes(const QsNode *node, guint slot, const QsShape *shape, int axes[QS_MAX_RANK])
{
  gint64 listed[QS_MAX_RANK];
  int count = qs_node_get_list(node, "axes", slot, listed, QS_MAX_RANK);

  for (int i = 0; i < (count == 0 ? shape->rank : count); i++) {
    axes[i] = count == 0 ? i : qs_shape_axis(shape, listed[i]);
    if (axes[i] < 0)
      return -1;
  }
  return count == 0 ? shape->rank : count;
}

void
qs_infer_pad(QsInference *inference)
{
  QsShape output = qs_infer_input(inference, 0)->shape;
  gint64 pads[2 * QS_MAX_RANK];
  int axes[QS_MAX_RANK] = {0};
  int n_axes = list_axes(inference->node, 3, &output, axes);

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

static gint64
scale_dim(gint64 dim, double scale)
{
  float size = floorf((float)dim * (float)scale);

  if (scale == 1)
    return dim;
  return dim >= 0 && size >= 0 && size < 0x1p53f ? (gint64)size : QS_DIM_UNKNOWN;
}

void
qs_infer_resize(QsInference *inference)
{
  const QsNode *node = inference->node;
  const QsTensor *scales = qs_value_data(qs_node_input(node, node->inputs->len == 2 ? 1 : 2));
  const QsAttr *old_scales = qs_node_attr(node, "scales");
  QsShape output = qs_infer_input(inference, 0)->shape;
  int axes[QS_MAX_RANK] = {0};
  int n_axes = list_axes(node, G_MAXUINT, &output, axes);
  QsElements sizes;

  keep_rank(inference);
  if (n_axes < 0 ||
      !g_str_equal(qs_node_get_string(node, "keep_aspect_ratio_policy", "stretch"), "stretch"))
    return;

  gboolean sized = qs_value_get_elements(qs_node_input(node, 3), &sizes) && sizes.count == n_axes;
  for (int i = 0; i < n_axes; i++) {
    gint64 *dim = &output.dims[axes[i]];
    if (sized)
      *dim = qs_element_to_dim(sizes.items[i]);
    else if (scales && scales->count == (gsize)n_axes)
      *dim = scale_dim(*dim, qs_tensor_get(scales, (gsize)i));
    else if (old_scales && old_scales->floats && old_scales->count == (gsize)n_axes)
      *dim = scale_dim(*dim, old_scales->floats[i]);
    else
      *dim = QS_DIM_UNKNOWN;
  }
  qs_infer_output(inference, 0)->shape = output;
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
