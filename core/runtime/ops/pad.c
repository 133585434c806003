/* Pad and Tile. */
#include "core/graph/geometry.h"
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/resampler.h"

enum {
  CONSTANT,
  EDGE,
  REFLECT,
  WRAP
};

/* @position counts from the first of @length elements. */
static gint64
pad_position(int mode, gint64 position, gint64 length)
{
  if (position >= 0 && position < length)
    return position;
  if (length <= 0 || mode == CONSTANT)
    return QS_TAP_FILL;
  if (mode == EDGE || length == 1)
    return position < 0 ? 0 : length - 1;
  if (mode == WRAP)
    return (position % length + length) % length;
  gint64 period = 2 * (length - 1), phase = ABS(position) % period;
  return phase < length ? phase : period - phase;
}

/* A negative pad crops, before anything is mirrored or repeated. */
static gboolean
pad_axes(QsOp *op, int mode, const gint64 *before, const gint64 *after)
{
  const QsShape *x = &op->in[0]->shape, *y = &op->out[0]->shape;
  QsResampler *resampler =
      qs_resampler_start(op, op->in[2], qs_node_get_float(op->node, "value", 0));

  if (!resampler)
    return FALSE;
  for (int axis = 0; axis < y->rank; axis++) {
    gint64 cropped = MAX(-before[axis], 0), length = x->dims[axis] - cropped + MIN(after[axis], 0);
    if (length <= 0 && mode != CONSTANT)
      return qs_op_invalid(op);
    QsTap *taps = qs_resampler_add_axis(resampler, axis, 1);
    if (!taps)
      return FALSE;
    for (gint64 i = 0; i < y->dims[axis]; i++) {
      gint64 position = pad_position(mode, i - MAX(before[axis], 0), length);
      taps[i].position = position == QS_TAP_FILL ? position : cropped + position;
    }
  }
  return qs_resampler_finish(resampler);
}

static gboolean
bind_pad(QsOp *op)
{
  gint64 before[QS_MAX_RANK] = {0}, after[QS_MAX_RANK] = {0}, pads[2 * QS_MAX_RANK];
  int axes[QS_MAX_RANK];
  int n_axes = qs_node_get_axes(op->node, 3, axes);

  if (n_axes < 0 || qs_node_get_list(op->node, "pads", 1, pads, 2 * QS_MAX_RANK) != 2 * n_axes)
    return qs_op_invalid(op);
  for (int i = 0; i < n_axes; i++) {
    before[axes[i]] = CLAMP(pads[i], G_MININT32, G_MAXINT32);
    after[axes[i]] = CLAMP(pads[n_axes + i], G_MININT32, G_MAXINT32);
  }
  int mode = qs_op_get_choice(op, "mode", "constant edge reflect wrap");
  return mode >= 0 && pad_axes(op, mode, before, after);
}

static gboolean
bind_tile(QsOp *op)
{
  static const gint64 none[QS_MAX_RANK];

  return pad_axes(op, WRAP, none, none);
}

const QsOperator qs_pad_operators[] = {
    {"Pad", bind_pad, "a -? a=? -? > a=", QS_LAYOUT_SHARED},
    {"Tile", bind_tile, "a - > a=", QS_LAYOUT_SHARED},
    {NULL},
};
