/* Resize and Upsample. */
#include "core/graph/geometry.h"
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/functions.h"
#include "core/runtime/ops/resampler.h"

#include <math.h>

enum {
  NEAREST,
  LINEAR,
  BILINEAR, /* an old name for it */
  CUBIC
};

enum {
  HALF_PIXEL,
  HALF_PIXEL_SYMMETRIC,
  PYTORCH_HALF_PIXEL,
  ALIGN_CORNERS,
  ASYMMETRIC,
  TF_HALF_PIXEL,
  CROP,
};

enum {
  PREFER_FLOOR,
  PREFER_CEIL,
  FLOOR,
  CEIL
};

/* One axis. */
typedef struct {
  int mode, coordinates, rounding;
  gboolean excludes_outside;
  double cubic_a;
  double scale, n_inputs, n_outputs;
  double start, end; /* of the crop, from 0 to 1 */
  double sharpness;  /* below 1, it widens the filter */
  gsize n_taps;
} Resize;

static double
input_coordinate(const Resize *r, double x)
{
  switch (r->coordinates) {
  case ASYMMETRIC:
    return x / r->scale;
  case TF_HALF_PIXEL:
    return (x + 0.5) / r->scale;
  case ALIGN_CORNERS:
    return r->n_outputs > 1 ? x * (r->n_inputs - 1) / (r->n_outputs - 1) : 0;
  case CROP:
    return (r->start + (r->end - r->start) * (r->n_outputs > 1 ? x / (r->n_outputs - 1) : 0.5)) *
           (r->n_inputs - 1);
  case HALF_PIXEL_SYMMETRIC:
    return (x + 0.5) / r->scale - 0.5 + (r->n_inputs - r->n_outputs / r->scale) / 2;
  default:
    return r->coordinates == PYTORCH_HALF_PIXEL && r->n_outputs <= 1 ? 0
                                                                     : (x + 0.5) / r->scale - 0.5;
  }
}

static gint64
clamp_position(const Resize *r, double position)
{
  return (gint64)fmin(fmax(position, 0), r->n_inputs - 1);
}

static void
weigh_neighbours(const Resize *r, double x, QsTap *taps)
{
  double first = floor(x) + 1 - (double)r->n_taps / 2, sum = 0;

  for (gsize i = 0; i < r->n_taps; i++) {
    double position = first + (double)i, distance = fabs(position - x) * r->sharpness;
    double weight =
        r->mode == CUBIC ? qs_cubic_weight(distance, r->cubic_a) : fmax(1 - distance, 0);
    if (r->excludes_outside && (position < 0 || position >= r->n_inputs))
      weight = 0;
    taps[i] = (QsTap){clamp_position(r, position), (float)weight};
    sum += weight;
  }
  for (gsize i = 0; i < r->n_taps; i++)
    taps[i].weight = (float)(taps[i].weight / sum);
}

static void
find_taps(const Resize *r, gint64 index, QsTap *taps)
{
  /* In float, so that a position that is whole on paper does not fall just short of it. */
  double x = (float)input_coordinate(r, (double)index);

  if (r->coordinates == CROP && !(x >= 0 && x <= r->n_inputs - 1))
    taps->position = QS_TAP_FILL;
  else if (r->n_taps == 2)
    weigh_neighbours(r, CLAMP(x, 0, r->n_inputs - 1), taps);
  else if (r->n_taps > 2)
    weigh_neighbours(r, x, taps);
  else if (r->rounding == PREFER_FLOOR || r->rounding == PREFER_CEIL)
    taps->position = clamp_position(r, r->rounding == PREFER_FLOOR ? ceil(x - 0.5) : x + 0.5);
  else
    taps->position = clamp_position(r, r->rounding == CEIL ? ceil(x) : x);
}

static gboolean
bind_axis(QsResampler *resampler, const QsOp *op, Resize r, int axis)
{
  gboolean stays = r.scale == 1 && r.n_inputs == r.n_outputs && r.start == 0 && r.end == 1;

  r.sharpness = qs_node_get_int(op->node, "antialias", 0) ? MIN(r.scale, 1) : 1;
  /* A scale below this would leave no output. */
  if (!(r.scale * r.n_inputs >= 0.25 && isfinite(r.scale)))
    return qs_op_invalid(op);
  r.n_taps =
      stays || r.mode == NEAREST ? 1 : 2 * (gsize)ceil((r.mode == CUBIC ? 2 : 1) / r.sharpness);

  QsTap *taps = qs_resampler_add_axis(resampler, axis, r.n_taps);
  for (gint64 i = 0; taps && i < (gint64)r.n_outputs; i++)
    if (stays)
      taps[i].position = i;
    else
      find_taps(&r, i, taps + (gsize)i * r.n_taps);
  return taps != NULL;
}

static gboolean
read_modes(const QsOp *op, Resize *r)
{
  r->excludes_outside = qs_node_get_int(op->node, "exclude_outside", 0) != 0;
  r->cubic_a = qs_node_get_float(op->node, "cubic_coeff_a", -0.75f);
  r->mode = qs_op_get_choice(op, "mode", "nearest linear bilinear cubic");
  if (r->mode >= 0)
    r->coordinates = qs_op_get_choice(op, "coordinate_transformation_mode",
                                      "half_pixel half_pixel_symmetric pytorch_half_pixel "
                                      "align_corners asymmetric tf_half_pixel_for_nn "
                                      "tf_crop_and_resize");
  if (r->mode >= 0 && r->coordinates >= 0)
    r->rounding =
        qs_op_get_choice(op, "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil");
  return r->mode >= 0 && r->coordinates >= 0 && r->rounding >= 0;
}

static gboolean
read_crop(const QsOp *op, double starts[QS_MAX_RANK], double ends[QS_MAX_RANK])
{
  const QsTensor *roi = qs_value_data(qs_node_input(op->node, 1));
  int axes[QS_MAX_RANK];
  int n_axes = qs_node_get_axes(op->node, G_MAXUINT, axes);

  if (!roi || n_axes < 0 || roi->count != 2 * (gsize)n_axes)
    return qs_op_invalid(op);
  for (int i = 0; i < n_axes; i++) {
    starts[axes[i]] = qs_tensor_get(roi, (gsize)i);
    ends[axes[i]] = qs_tensor_get(roi, (gsize)n_axes + (gsize)i);
  }
  return TRUE;
}

static gboolean
bind_resize(QsOp *op)
{
  const QsShape *x = &op->in[0]->shape, *y = &op->out[0]->shape;
  gboolean is_old = qs_node_opset(op->node) < 11 || qs_node_is(op->node, "Upsample");
  double starts[QS_MAX_RANK] = {0}, ends[QS_MAX_RANK];
  QsResize geometry;
  Resize r = {0};

  for (int axis = 0; axis < QS_MAX_RANK; axis++)
    ends[axis] = 1;
  if (!qs_node_get_resize(op->node, &geometry) || !qs_shape_equal(&geometry.output, y))
    return qs_op_invalid(op);
  if (!read_modes(op, &r) || (r.coordinates == CROP && !read_crop(op, starts, ends)))
    return FALSE;

  QsResampler *resampler =
      qs_resampler_start(op, NULL, qs_node_get_float(op->node, "extrapolation_value", 0));
  for (int axis = 0; resampler && axis < y->rank; axis++) {
    r.scale = geometry.scales[axis];
    r.n_inputs = (double)x->dims[axis];
    r.n_outputs = (double)y->dims[axis];
    r.start = starts[axis];
    r.end = ends[axis];
    if (is_old) {
      r.coordinates = ASYMMETRIC;
      r.rounding = r.scale < 1 ? CEIL : FLOOR;
    }
    if (!bind_axis(resampler, op, r, axis))
      return FALSE;
  }
  return resampler && qs_resampler_finish(resampler);
}

static gboolean
interpolates(const QsNode *node)
{
  return !g_str_equal(qs_node_get_string(node, "mode", "nearest"), "nearest");
}

const QsOperator qs_resize_operators[] = {
    {"Resize", bind_resize, "a -?* > a=", QS_LAYOUT_SHARED},
    {"Resize", bind_resize, "x -?* > x=", QS_LAYOUT_SHARED, .applies = interpolates},
    {"Upsample", bind_resize, "a -? > a=", QS_LAYOUT_SHARED},
    {"Upsample", bind_resize, "x -? > x=", QS_LAYOUT_SHARED, .applies = interpolates},
    {NULL},
};
