/* Pad, Tile and Resize: each position along an output axis comes from one position along the
 * input's, or from two neighbours. They work on one axis after another. */
#include "core/graph/geometry.h"
#include "core/runtime/convert.h"
#include "core/runtime/loop.h"
#include "core/runtime/ops/families.h"

#include <math.h>

typedef struct {
  gint64 position; /* -1 for the fill value */
  float fraction;  /* the share of the position after it */
} Source;

typedef struct {
  const QsOperand *from, *to;
  QsAxisView input;
  gsize length;
  Source *sources;
} Pass;

typedef struct {
  Source *sources[QS_MAX_RANK]; /* for each axis */
  Pass passes[QS_MAX_RANK];
  int n_passes;
  const QsOperand *fill; /* (nullable): else @fixed_fill */
  gint64 fixed_fill;
} Resampler;

typedef struct {
  const QsOp *op;
  const Pass *pass;
} Work;

static void
resample_range(void *context, size_t begin, size_t end, size_t worker)
{
  const Pass *pass = ((const Work *)context)->pass;
  const Resampler *resampler = ((const Work *)context)->op->state;
  const void *fill = resampler->fill ? resampler->fill->data : &resampler->fixed_fill;
  gsize size = qs_operand_size(pass->to), inner = pass->input.inner;

  for (gsize row = begin; row < end; row++) {
    Source source = pass->sources[row % pass->length];
    char *y = (char *)pass->to->data + row * inner * size;
    if (source.position < 0) {
      qs_copy_elements(size, fill, 0, y, 1, inner);
      continue;
    }
    gsize first = (row / pass->length * pass->input.length + (gsize)source.position) * inner;
    if (source.fraction == 0) {
      memcpy(y, (const char *)pass->from->data + first * size, inner * size);
      continue;
    }
    const float *x = (const float *)pass->from->data + first;
    for (gsize i = 0; i < inner; i++)
      ((float *)y)[i] = x[i] * (1 - source.fraction) + x[inner + i] * source.fraction;
  }
}

static void
run_resampler(QsOp *op)
{
  const Resampler *resampler = op->state;

  for (int i = 0; i < resampler->n_passes; i++) {
    const Pass *pass = &resampler->passes[i];
    if (pass->to->count > 0)
      qs_threads_run(op->threads, pass->input.outer * pass->length,
                     qs_divide_up(QS_GRAIN, pass->input.inner), resample_range, &(Work){op, pass});
  }
}

/* Returns: (nullable): with each axis's sources to be filled in */
static Resampler *
start_resampler(QsOp *op)
{
  Resampler *resampler = qs_op_start(op, "resample", run_resampler, sizeof *resampler);
  const QsShape *y = &op->out[0]->shape;

  if (op->in[0]->shape.rank != y->rank) {
    qs_op_invalid(op);
    return NULL;
  }
  for (int i = 0; i < y->rank; i++)
    if (!(resampler->sources[i] = qs_op_alloc(op, (gsize)y->dims[i], sizeof(Source))))
      return NULL;
  return resampler;
}

static gboolean
changes_axis(const QsOp *op, const Source *sources, int axis)
{
  gint64 length = op->out[0]->shape.dims[axis];

  for (gint64 i = 0; i < length; i++)
    if (sources[i].position != i || sources[i].fraction != 0)
      return TRUE;
  return length != op->in[0]->shape.dims[axis];
}

static gboolean
finish_resampler(Resampler *resampler, QsOp *op)
{
  int axes[QS_MAX_RANK], n_axes = 0;
  QsOperand *from = op->in[0];

  for (int axis = from->shape.rank - 1; axis >= 0; axis--)
    if (changes_axis(op, resampler->sources[axis], axis))
      axes[n_axes++] = axis;
  if (n_axes == 0)
    return qs_op_alias(op);

  for (int i = 0; i < n_axes; i++) {
    QsShape shape = from->shape;
    shape.dims[axes[i]] = op->out[0]->shape.dims[axes[i]];
    QsOperand *to = i == n_axes - 1 ? op->out[0] : qs_op_add_scratch(op, from->dtype, shape);
    if (!to)
      return FALSE;
    /* Every pass keeps the input's order of axes, even where its own shape has but one layout. */
    QsOperand order = {.shape = from->shape, .channels_last = op->in[0]->channels_last};
    resampler->passes[resampler->n_passes++] =
        (Pass){from, to, qs_operand_view_axis(&order, axes[i]), (gsize)shape.dims[axes[i]],
               resampler->sources[axes[i]]};
    from = to;
  }
  return TRUE;
}

static gboolean
bind_tile(QsOp *op)
{
  Resampler *resampler = start_resampler(op);

  if (!resampler)
    return FALSE;
  if (op->in[0]->count == 0)
    return qs_op_invalid(op);
  for (int axis = 0; axis < op->out[0]->shape.rank; axis++)
    for (gint64 i = 0; i < op->out[0]->shape.dims[axis]; i++)
      resampler->sources[axis][i].position = i % op->in[0]->shape.dims[axis];
  return finish_resampler(resampler, op);
}

/* The axes that a list of @node has entries for. Returns: their number, or -1 */
static int
list_axes(const QsOp *op, guint slot, gint64 axes[QS_MAX_RANK])
{
  const QsShape *shape = &op->in[0]->shape;
  int count = qs_node_get_list(op->node, "axes", slot, axes, QS_MAX_RANK);

  for (int i = 0; i < (count ? count : shape->rank); i++)
    if ((axes[i] = count ? qs_shape_axis(shape, axes[i]) : i) < 0)
      return -1;
  return count ? count : shape->rank;
}

/* @position counts from the first of @length elements. */
static gint64
pad_position(const char *mode, gint64 position, gint64 length)
{
  if (position >= 0 && position < length)
    return position;
  if (length <= 0 || g_str_equal(mode, "constant"))
    return -1;
  if (g_str_equal(mode, "edge") || length == 1)
    return position < 0 ? 0 : length - 1;
  if (g_str_equal(mode, "wrap"))
    return (position % length + length) % length;
  gint64 period = 2 * (length - 1), phase = ABS(position) % period;
  return phase < length ? phase : period - phase;
}

static gboolean
bind_pad(QsOp *op)
{
  const QsShape *x = &op->in[0]->shape, *y = &op->out[0]->shape;
  const char *mode = qs_node_get_string(op->node, "mode", "constant");
  gint64 axes[QS_MAX_RANK], pads[2 * QS_MAX_RANK], before[QS_MAX_RANK] = {0},
                                                   after[QS_MAX_RANK] = {0};
  int n_axes = list_axes(op, 3, axes);

  if (n_axes < 0 || qs_node_get_list(op->node, "pads", 1, pads, 2 * QS_MAX_RANK) != 2 * n_axes)
    return qs_op_unsupported(op, _("its pads are not known before the run"));
  if (!g_strv_contains((const char *[]){"constant", "edge", "reflect", "wrap", NULL}, mode))
    return qs_op_invalid(op);
  Resampler *resampler = start_resampler(op);
  if (!resampler)
    return FALSE;
  for (int i = 0; i < n_axes; i++) {
    before[axes[i]] = CLAMP(pads[i], G_MININT32, G_MAXINT32);
    after[axes[i]] = CLAMP(pads[n_axes + i], G_MININT32, G_MAXINT32);
  }

  /* A negative pad crops, before anything is mirrored or repeated. */
  for (int axis = 0; axis < y->rank; axis++) {
    gint64 cropped = MAX(-before[axis], 0), length = x->dims[axis] - cropped + MIN(after[axis], 0);
    for (gint64 i = 0; i < y->dims[axis]; i++) {
      gint64 position = pad_position(mode, i - MAX(before[axis], 0), length);
      resampler->sources[axis][i].position = position < 0 ? -1 : cropped + position;
    }
  }
  float value = qs_node_get_float(op->node, "value", 0);
  if (qs_can_convert(QS_DTYPE_F32, op->in[0]->dtype))
    qs_convert(op->kernels, QS_DTYPE_F32, &value, op->in[0]->dtype, &resampler->fixed_fill, 1);
  resampler->fill = op->in[2] && op->in[2]->count > 0 ? op->in[2] : NULL;
  return finish_resampler(resampler, op);
}

typedef struct {
  gboolean is_linear;
  const char *coordinates;
  const char *rounding; /* "" before opset 11 */
  double scales[QS_MAX_RANK];
} Resize;

static double
input_coordinate(const char *mode, double x, double scale, double n_inputs, double n_outputs)
{
  if (g_str_equal(mode, "asymmetric"))
    return x / scale;
  if (g_str_equal(mode, "tf_half_pixel_for_nn"))
    return (x + 0.5) / scale;
  if (g_str_equal(mode, "align_corners"))
    return n_outputs > 1 ? x * (n_inputs - 1) / (n_outputs - 1) : 0;
  if (g_str_equal(mode, "pytorch_half_pixel") && n_outputs <= 1)
    return 0;
  gboolean is_symmetric = g_str_equal(mode, "half_pixel_symmetric");
  return (x + 0.5) / scale - 0.5 + (is_symmetric ? (n_inputs - n_outputs / scale) / 2 : 0);
}

static Source
find_source(const Resize *resize, int axis, gint64 index, gint64 n_inputs, gint64 n_outputs)
{
  double scale = resize->scales[axis];
  /* In float, so that a position that is whole on paper does not fall just short of it. */
  double x = (float)input_coordinate(resize->coordinates, (double)index, scale, (double)n_inputs,
                                     (double)n_outputs);

  x = CLAMP(x, 0, (double)(n_inputs - 1));
  if (resize->is_linear)
    return (Source){(gint64)x, (float)(x - floor(x))};
  if (g_str_equal(resize->rounding, "round_prefer_floor"))
    return (Source){(gint64)ceil(x - 0.5)};
  if (g_str_equal(resize->rounding, "round_prefer_ceil"))
    return (Source){(gint64)floor(x + 0.5)};
  gboolean rounds_up = g_str_equal(resize->rounding, "ceil") || (!*resize->rounding && scale < 1);
  return (Source){(gint64)(rounds_up ? ceil(x) : floor(x))};
}

static gboolean
read_scales(const QsOp *op, double scales[QS_MAX_RANK])
{
  const QsValue *given = qs_node_input(op->node, op->n_in == 2 ? 1 : 2);
  const QsTensor *tensor = qs_value_data(given);
  const QsAttr *attr = qs_node_attr(op->node, "scales");
  gint64 axes[QS_MAX_RANK];
  int n_axes = list_axes(op, G_MAXUINT, axes);

  if (n_axes < 0 || op->in[0]->count == 0)
    return qs_op_invalid(op);
  if (given && !tensor && qs_shape_count(&given->type.shape) != 0)
    return qs_op_unsupported(op, _("its scales are not known before the run"));
  if (tensor && !qs_tensor_data(tensor, op->error))
    return FALSE;

  for (int i = 0; i < op->in[0]->shape.rank; i++)
    scales[i] = (double)op->out[0]->shape.dims[i] / (double)op->in[0]->shape.dims[i];
  for (int i = 0; i < n_axes; i++) {
    if (tensor && tensor->count == (gsize)n_axes)
      scales[axes[i]] = qs_tensor_get(tensor, (gsize)i);
    else if (attr && attr->floats && attr->count == (gsize)n_axes)
      scales[axes[i]] = attr->floats[i];
    if (!(scales[axes[i]] > 0 && isfinite(scales[axes[i]])))
      return qs_op_invalid(op);
  }
  return TRUE;
}

static gboolean
bind_resize(QsOp *op)
{
  const QsNode *node = op->node;
  const char *mode = qs_node_get_string(node, "mode", "nearest");
  gboolean is_old = qs_node_opset(node) < 11 || qs_node_is(node, "Upsample");
  Resize resize = {
      g_str_has_suffix(mode, "linear"),
      is_old ? "asymmetric"
             : qs_node_get_string(node, "coordinate_transformation_mode", "half_pixel"),
      is_old ? "" : qs_node_get_string(node, "nearest_mode", "round_prefer_floor"),
  };

  if ((!resize.is_linear && !g_str_equal(mode, "nearest")) ||
      qs_node_get_int(node, "antialias", 0) ||
      g_str_equal(resize.coordinates, "tf_crop_and_resize") ||
      !g_str_equal(qs_node_get_string(node, "keep_aspect_ratio_policy", "stretch"), "stretch"))
    return qs_op_unsupported(op, _("only nearest and linear resizing are supported, without "
                                   "antialiasing, cropping or a kept aspect ratio"));
  if (resize.is_linear && op->in[0]->dtype != QS_DTYPE_F32)
    return qs_op_unsupported(op, _("it interpolates between integers"));

  Resampler *resampler = start_resampler(op);
  if (!resampler || !read_scales(op, resize.scales))
    return FALSE;
  const QsShape *x = &op->in[0]->shape, *y = &op->out[0]->shape;
  for (int axis = 0; axis < y->rank; axis++)
    for (gint64 i = 0; i < y->dims[axis]; i++)
      resampler->sources[axis][i] =
          resize.scales[axis] == 1 && x->dims[axis] == y->dims[axis]
              ? (Source){i}
              : find_source(&resize, axis, i, x->dims[axis], y->dims[axis]);
  return finish_resampler(resampler, op);
}

const QsOperator qs_resample_operators[] = {
    {"Pad", bind_pad, "a -? a=? -? > a=", QS_LAYOUT_SHARED},
    {"Resize", bind_resize, "r -?* > r=", QS_LAYOUT_SHARED},
    {"Tile", bind_tile, "a - > a=", QS_LAYOUT_SHARED},
    {"Upsample", bind_resize, "r -? > r=", QS_LAYOUT_SHARED},
    {NULL},
};
