#include "core/graph/geometry.h"

#include "core/graph/elements.h"
#include "core/graph/infer.h"

#include <math.h>

/* Keeps the window's arithmetic far from overflow. */
#define MAX_WINDOW_NUMBER (1 << 24)
#define MAX_WINDOW_INPUT (G_GINT64_CONSTANT(1) << 54)

/* Reads @count numbers of at least @minimum, which is also what an absent attribute means. */
static gboolean
read_window_list(const QsNode *node, const char *name, int count, gint64 minimum, gint64 *list)
{
  gsize length;
  const gint64 *ints = qs_node_get_ints(node, name, &length);

  if (ints && length != (gsize)count)
    return FALSE;
  for (int i = 0; i < count; i++) {
    list[i] = ints ? ints[i] : minimum;
    if (list[i] < minimum || list[i] > MAX_WINDOW_NUMBER)
      return FALSE;
  }
  return TRUE;
}

static gboolean
read_kernel(const QsNode *node, const QsShape *weight, QsWindow *window)
{
  if (!weight || weight->rank != window->rank + 2 ||
      qs_shape_count_range(weight, 2, weight->rank) < 0)
    return qs_node_attr(node, "kernel_shape") &&
           read_window_list(node, "kernel_shape", window->rank, 1, window->kernel);

  for (int i = 0; i < window->rank; i++) {
    window->kernel[i] = weight->dims[i + 2];
    if (window->kernel[i] < 1 || window->kernel[i] > MAX_WINDOW_NUMBER)
      return FALSE;
  }
  return TRUE;
}

static gboolean
place_window(const QsNode *node, gint64 size, int axis, QsWindow *window)
{
  const char *auto_pad = qs_node_get_string(node, "auto_pad", "NOTSET");
  gint64 stride = window->stride[axis];
  gint64 extent = (window->kernel[axis] - 1) * window->dilation[axis] + 1;
  gint64 *begin = &window->pad_begin[axis];
  gint64 *end = &window->pad_end[axis];
  gint64 *output = &window->output[axis];

  if (size < 0 || size > MAX_WINDOW_INPUT) {
    *output = QS_DIM_UNKNOWN;
    return TRUE;
  }
  if (g_str_has_prefix(auto_pad, "SAME")) {
    *output = (size + stride - 1) / stride;
    gint64 total = MAX((*output - 1) * stride + extent - size, 0);
    *begin = g_str_equal(auto_pad, "SAME_LOWER") ? total - total / 2 : total / 2;
    *end = total - *begin;
    return TRUE;
  }
  if (g_str_equal(auto_pad, "VALID"))
    *begin = *end = 0;

  gint64 room = size + *begin + *end - extent;
  if (qs_node_get_int(node, "ceil_mode", 0))
    room += stride - 1;
  if (room < 0)
    return FALSE;
  *output = room / stride + 1;
  /* Rounding up adds no window that starts in the end padding. */
  if (qs_node_get_int(node, "ceil_mode", 0) && (*output - 1) * stride >= size + *begin)
    --*output;
  return TRUE;
}

gboolean
qs_node_get_window(const QsNode *node, const QsShape *input, const QsShape *weight,
                   QsWindow *window)
{
  gint64 pads[2 * QS_MAX_SPATIAL];
  int rank = input->rank - 2;

  *window = (QsWindow){.rank = rank};
  if (rank < 1 || !read_kernel(node, weight, window) ||
      !read_window_list(node, "strides", rank, 1, window->stride) ||
      !read_window_list(node, "dilations", rank, 1, window->dilation) ||
      !read_window_list(node, "pads", 2 * rank, 0, pads))
    return FALSE;

  for (int i = 0; i < rank; i++) {
    window->pad_begin[i] = pads[i];
    window->pad_end[i] = pads[rank + i];
    /* A transposed convolution's input is what the window makes, so any size will do. */
    if (!qs_node_is(node, "ConvTranspose") && !place_window(node, input->dims[i + 2], i, window))
      return FALSE;
  }
  return TRUE;
}

int
qs_node_get_list(const QsNode *node, const char *name, guint slot, gint64 *list, int capacity)
{
  gsize count;
  const gint64 *ints = qs_node_get_ints(node, name, &count);

  if (!ints)
    return qs_node_input(node, slot) ? qs_value_get_ints(qs_node_input(node, slot), list, capacity)
                                     : 0;
  if (count > (gsize)capacity)
    return -1;
  memcpy(list, ints, count * sizeof *ints);
  return (int)count;
}

static void
slice_axis(gint64 start, gint64 end, gint64 step, int axis, QsSlice *slice)
{
  gint64 size = slice->output.dims[axis];

  slice->step[axis] = step;
  if (size < 0) {
    if (start != 0 || step != 1 || end < G_MAXINT32)
      slice->output.dims[axis] = QS_DIM_UNKNOWN;
    return;
  }

  gint64 last = step > 0 ? size : size - 1;
  start = MAX(MIN(start < 0 ? start + size : start, last), 0);
  end = MAX(MIN(end < 0 ? end + size : end, last), step > 0 ? 0 : -1);
  gint64 distance = step > 0 ? end - start : start - end;
  slice->start[axis] = start;
  slice->output.dims[axis] = size == 0 || distance <= 0 ? 0 : (distance - 1) / ABS(step) + 1;
}

gboolean
qs_node_get_slice(const QsNode *node, QsSlice *slice)
{
  gint64 starts[QS_MAX_RANK], ends[QS_MAX_RANK], axes[QS_MAX_RANK], steps[QS_MAX_RANK];
  int count = qs_node_get_list(node, "starts", 1, starts, QS_MAX_RANK);
  int n_axes = qs_node_get_list(node, "axes", 3, axes, QS_MAX_RANK);
  int n_steps = qs_node_get_list(node, "steps", 4, steps, QS_MAX_RANK);
  guint sliced = 0;

  *slice = (QsSlice){.output = qs_node_input(node, 0)->type.shape};
  if (slice->output.rank < 0 || count < 0 || (n_axes != 0 && n_axes != count) ||
      (n_steps != 0 && n_steps != count) ||
      qs_node_get_list(node, "ends", 2, ends, QS_MAX_RANK) != count)
    return FALSE;

  for (int i = 0; i < slice->output.rank; i++)
    slice->step[i] = 1;
  for (int i = 0; i < count; i++) {
    int axis = qs_shape_axis(&slice->output, n_axes ? axes[i] : i);
    gint64 step = n_steps ? CLAMP(steps[i], -G_MAXINT32, G_MAXINT32) : 1;
    if (axis < 0 || step == 0 || sliced & 1u << axis)
      return FALSE;
    sliced |= 1u << axis;
    slice_axis(starts[i], ends[i], step, axis, slice);
  }
  return TRUE;
}

int
qs_node_get_axes(const QsNode *node, guint slot, int axes[QS_MAX_RANK])
{
  const QsShape *shape = &qs_node_input(node, 0)->type.shape;
  gint64 listed[QS_MAX_RANK];
  int count = qs_node_get_list(node, "axes", slot, listed, QS_MAX_RANK);

  for (int i = 0; i < (count == 0 ? shape->rank : count); i++) {
    axes[i] = count == 0 ? i : qs_shape_axis(shape, listed[i]);
    if (axes[i] < 0)
      return -1;
  }
  return count == 0 ? shape->rank : count;
}

static gint64
to_size(double size)
{
  return size >= 0 && size < 0x1p53 ? (gint64)size : QS_DIM_UNKNOWN;
}

static void
keep_aspect_ratio(const QsNode *node, const int *axes, int n_axes, QsResize *resize)
{
  const char *policy = qs_node_get_string(node, "keep_aspect_ratio_policy", "stretch");
  const QsShape *input = &qs_node_input(node, 0)->type.shape;
  gboolean shrinks = g_str_equal(policy, "not_larger");
  double common = shrinks ? INFINITY : 0;

  if (g_str_equal(policy, "stretch"))
    return;
  for (int i = 0; i < n_axes; i++) {
    double scale = resize->scales[axes[i]];
    if (isnan(scale) || (shrinks ? scale < common : scale > common))
      common = scale;
  }
  for (int i = 0; i < n_axes; i++) {
    resize->scales[axes[i]] = common;
    resize->output.dims[axes[i]] = to_size(common * (double)input->dims[axes[i]] + 0.5);
  }
}

static gboolean
may_have_length(const QsValue *value, int length)
{
  return value && qs_shape_compatible(&value->type.shape, &QS_SHAPE(length));
}

gboolean
qs_node_get_resize(const QsNode *node, QsResize *resize)
{
  const QsValue *given = qs_node_input(node, node->inputs->len == 2 ? 1 : 2);
  const QsTensor *scales = qs_value_data(given);
  const QsAttr *listed = qs_node_attr(node, "scales");
  int axes[QS_MAX_RANK] = {0}, n_axes = qs_node_get_axes(node, G_MAXUINT, axes);
  QsElements sizes;
  gboolean is_sized =
      qs_value_get_elements(qs_node_input(node, 3), &sizes) && sizes.count == n_axes;
  gboolean is_listed = listed && listed->floats && listed->count == (gsize)n_axes;

  resize->output = qs_node_input(node, 0)->type.shape;
  for (int axis = 0; axis < QS_MAX_RANK; axis++)
    resize->scales[axis] = 1;
  for (int i = 0; i < n_axes; i++) {
    gint64 *dim = &resize->output.dims[axes[i]];
    double *scale = &resize->scales[axes[i]], length = *dim < 0 ? NAN : (double)*dim;
    if (is_sized) {
      *dim = qs_element_to_dim(sizes.items[i]);
      *scale = *dim < 0 ? NAN : (double)*dim / length;
      continue;
    }
    *scale = scales && scales->count == (gsize)n_axes ? qs_tensor_get(scales, (gsize)i)
             : is_listed                              ? listed->floats[i]
                                                      : NAN;
    if (*scale != 1)
      *dim = to_size((float)length * (float)*scale);
  }
  if (is_sized)
    keep_aspect_ratio(node, axes, n_axes, resize);
  return n_axes >= 0 && (is_listed || may_have_length(given, n_axes) ||
                         may_have_length(qs_node_input(node, 3), n_axes));
}

gboolean
qs_node_has_channels_last(const QsNode *node)
{
  return qs_node_get_int(node, "channels_last", 0) || qs_node_is(node, "NhwcMaxPool");
}

QsShape
qs_shape_move_axis(const QsShape *shape, gint64 from, gint64 to)
{
  int source = qs_shape_axis(shape, from), target = qs_shape_axis(shape, to);
  QsShape moved = *shape;

  if (source < 0 || target < 0)
    return moved;
  for (int i = source, step = source < target ? 1 : -1; i != target; i += step)
    moved.dims[i] = shape->dims[i + step];
  moved.dims[target] = shape->dims[source];
  return moved;
}

gboolean
qs_node_get_reduced_axes(const QsNode *node, guint *mask)
{
  const QsShape *shape = &qs_node_input(node, 0)->type.shape;
  gint64 axes[QS_MAX_RANK];
  int count = qs_node_get_list(node, "axes", 1, axes, QS_MAX_RANK);

  *mask = 0;
  if (count < 0 || shape->rank < 0)
    return FALSE;
  if (count == 0 && !qs_node_get_int(node, "noop_with_empty_axes", 0))
    *mask = (1u << shape->rank) - 1;
  for (int i = 0; i < count; i++) {
    int axis = qs_shape_axis(shape, axes[i]);
    if (axis < 0)
      return FALSE;
    *mask |= 1u << axis;
  }
  return TRUE;
}

gboolean
qs_node_get_permutation(const QsNode *node, int rank, int permutation[QS_MAX_RANK])
{
  gsize count;
  const gint64 *perm = qs_node_get_ints(node, "perm", &count);
  guint seen = 0;

  if (rank < 0 || (perm && count != (gsize)rank))
    return FALSE;
  for (int i = 0; i < rank; i++) {
    gint64 axis = perm ? perm[i] : rank - 1 - i;
    if (axis < 0 || axis >= rank || seen & 1u << axis)
      return FALSE;
    seen |= 1u << axis;
    permutation[i] = (int)axis;
  }
  return TRUE;
}

static gboolean
read_bound(const QsNode *node, const char *name, guint slot, float *bound)
{
  const QsValue *value = qs_node_input(node, slot);
  const QsTensor *tensor = qs_value_load(value);

  if (value && (!tensor || tensor->count != 1))
    return FALSE;
  *bound = tensor ? (float)qs_tensor_get(tensor, 0) : qs_node_get_float(node, name, *bound);
  return !isnan(*bound);
}

gboolean
qs_node_get_clamp(const QsNode *node, float *low, float *high)
{
  *low = qs_node_is(node, "Relu") ? 0 : -INFINITY;
  *high = INFINITY;
  return qs_node_is(node, "Relu") || (qs_node_is(node, "Clip") && read_bound(node, "min", 1, low) &&
                                      read_bound(node, "max", 2, high) && *low <= *high);
}

gboolean
qs_node_is_dilated(const QsNode *node)
{
  gsize count;
  const gint64 *dilations = qs_node_get_ints(node, "dilations", &count);

  for (gsize i = 0; i < count; i++)
    if (dilations[i] != 1)
      return TRUE;
  return FALSE;
}
