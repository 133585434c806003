/* Operators that keep as many elements as the data says. */
#include "core/runtime/ops/arithmetic.h"
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/ranking.h"

#include <math.h>

static void
run_non_zero(QsOp *op)
{
  const QsOperand *x = op->in[0];
  gint64 n_found = 0;

  for (gsize i = 0; i < x->count; i++)
    n_found += qs_real_get(x->dtype, x->data, i) != 0;

  gint64 *y = qs_op_size_output(op, 0, &QS_SHAPE(x->shape.rank, n_found));
  for (gsize i = 0, column = 0; y && i < x->count; i++) {
    if (qs_real_get(x->dtype, x->data, i) == 0)
      continue;
    gint64 rest = (gint64)i;
    for (int axis = x->shape.rank - 1; axis >= 0; rest /= x->shape.dims[axis--])
      y[(gsize)(axis * n_found) + column] = rest % x->shape.dims[axis];
    column++;
  }
}

static gboolean
bind_non_zero(QsOp *op)
{
  qs_op_start(op, "non_zero", run_non_zero, 0);
  return TRUE;
}

typedef struct {
  int axis; /* -1 for the flattened input */
  QsAxisView view;
} Compress;

static void
run_compress(QsOp *op)
{
  const Compress *compress = op->state;
  const QsAxisView *view = &compress->view;
  const guint8 *keeps = op->in[1]->data;
  gsize n_conditions = MIN(op->in[1]->count, view->length);
  gsize n_bytes = view->inner * qs_operand_size(op->in[0]);
  QsShape shape = compress->axis < 0 ? QS_SHAPE(0) : op->in[0]->shape;
  gint64 *n_kept = &shape.dims[MAX(compress->axis, 0)];

  *n_kept = 0;
  for (gsize i = 0; i < n_conditions; i++)
    *n_kept += keeps[i] != 0;

  char *y = qs_op_size_output(op, 0, &shape);
  for (gsize outer = 0; y && n_bytes > 0 && *n_kept > 0 && outer < view->outer; outer++)
    for (gsize i = 0; i < n_conditions; i++)
      if (keeps[i])
        y = mempcpy(y, (const char *)op->in[0]->data + (outer * view->length + i) * n_bytes,
                    n_bytes);
}

static gboolean
bind_compress(QsOp *op)
{
  Compress *compress = qs_op_start(op, "compress", run_compress, sizeof *compress);

  *compress = (Compress){-1, {1, op->in[0]->count, 1}};
  if (qs_node_attr(op->node, "axis")) {
    if ((compress->axis = qs_op_get_axis(op, op->in[0], 0)) < 0)
      return FALSE;
    compress->view = qs_operand_view_axis(op->in[0], compress->axis);
  }
  return op->in[1]->shape.rank == 1 || qs_op_invalid(op);
}

typedef struct {
  float low[2], high[2];
} Box;

typedef struct {
  gsize n_boxes, n_classes;
  gboolean has_centres;
  QsOperand *candidates; /* a QsRanked for each box */
  QsOperand *kept;       /* a Box for each */
} Suppression;

static Box
read_box(const Suppression *suppression, const float *numbers)
{
  Box box;

  for (int i = 0; i < 2; i++) {
    float a = numbers[i], b = numbers[i + 2];
    box.low[i] = suppression->has_centres ? a - b / 2 : MIN(a, b);
    box.high[i] = suppression->has_centres ? a + b / 2 : MAX(a, b);
  }
  return box;
}

static float
area(const Box *box)
{
  return (box->high[0] - box->low[0]) * (box->high[1] - box->low[1]);
}

static gboolean
overlaps(const Box *a, const Box *b, float threshold)
{
  float common = 1;

  for (int i = 0; i < 2; i++)
    common *= fmaxf(MIN(a->high[i], b->high[i]) - MAX(a->low[i], b->low[i]), 0);
  return common > 0 && common / (area(a) + area(b) - common) > threshold;
}

static double
read_option(const QsOperand *operand, double fallback)
{
  return operand && operand->count ? qs_real_get(operand->dtype, operand->data, 0) : fallback;
}

/* Appends an image, a class and a box to @found, for each box that stays. */
static void
suppress_class(const QsOp *op, gsize image, gsize label, GArray *found)
{
  const Suppression *s = op->state;
  const float *boxes = (const float *)op->in[0]->data + image * s->n_boxes * 4;
  const float *scores =
      (const float *)op->in[1]->data + (image * s->n_classes + label) * s->n_boxes;
  double limit = read_option(op->in[2], 0), lowest = read_option(op->in[4], NAN);
  float threshold = (float)read_option(op->in[3], 0);
  QsRanked *candidates = s->candidates->data;
  Box *kept = s->kept->data;
  gsize n_candidates = 0, n_kept = 0;

  for (gsize i = 0; i < s->n_boxes; i++)
    if (isnan(lowest) || scores[i] > lowest)
      candidates[n_candidates++] = (QsRanked){qs_rank_key(scores[i]), i};
  qs_rank_best(candidates, n_candidates, n_candidates);

  for (gsize i = 0; i < n_candidates && (double)n_kept < limit; i++) {
    Box box = read_box(s, boxes + 4 * candidates[i].index);
    gsize rival = 0;
    while (rival < n_kept && !overlaps(&kept[rival], &box, threshold))
      rival++;
    if (rival < n_kept)
      continue;
    kept[n_kept++] = box;
    g_array_append_vals(found,
                        (gint64[]){(gint64)image, (gint64)label, (gint64)candidates[i].index}, 1);
  }
}

static void
run_suppression(QsOp *op)
{
  const Suppression *s = op->state;
  g_autoptr(GArray) found = g_array_new(FALSE, FALSE, 3 * sizeof(gint64));

  for (gsize i = 0; i * s->n_boxes < op->in[1]->count; i++)
    suppress_class(op, i / s->n_classes, i % s->n_classes, found);

  gint64 *y = qs_op_size_output(op, 0, &QS_SHAPE(found->len, 3));
  if (y && found->len > 0)
    memcpy(y, found->data, 3 * sizeof *y * found->len);
}

static gboolean
bind_suppression(QsOp *op)
{
  Suppression *s = qs_op_start(op, "suppress", run_suppression, sizeof *s);
  const gint64 *scores = op->in[1]->shape.dims;

  if (op->in[1]->shape.rank != 3 ||
      !qs_shape_equal(&op->in[0]->shape, &QS_SHAPE(scores[0], scores[2], 4)))
    return qs_op_invalid(op);
  s->n_classes = (gsize)scores[1];
  s->n_boxes = (gsize)scores[2];
  s->has_centres = qs_node_get_int(op->node, "center_point_box", 0) != 0;
  return (s->candidates =
              qs_op_add_scratch(op, QS_DTYPE_U8, QS_SHAPE(scores[2], (gint64)sizeof(QsRanked)))) &&
         (s->kept = qs_op_add_scratch(op, QS_DTYPE_U8, QS_SHAPE(scores[2], (gint64)sizeof(Box))));
}

const QsOperator qs_selection_operators[] = {
    {"Compress", bind_compress, "a b > a=~", QS_LAYOUT_PLAIN},
    {"NonMaxSuppression", bind_suppression, "f f i? f? f? > i~", QS_LAYOUT_PLAIN},
    {"NonZero", bind_non_zero, "w > i~", QS_LAYOUT_PLAIN},
    {NULL},
};
