/* Reductions and scans, on float32 or int64. */
#include "core/graph/geometry.h"
#include "core/runtime/loop.h"
#include "core/runtime/ops/families.h"

#include <math.h>

enum {
  SUM,
  MEAN,
  L1,
  L2,
  SUM_SQUARE,
  PRODUCT,
  MINIMUM,
  MAXIMUM
};

static double
fold_real(int kind, double total, double x)
{
  switch (kind) {
  case L1:
    return total + fabs(x);
  case L2:
  case SUM_SQUARE:
    return total + x * x;
  case PRODUCT:
    return total * x;
  case MINIMUM:
    return x < total || isnan(x) ? x : total;
  case MAXIMUM:
    return x > total || isnan(x) ? x : total;
  default:
    return total + x;
  }
}

static gint64
fold_integer(int kind, gint64 total, gint64 x)
{
  guint64 sum = (guint64)total, term = (guint64)x;

  switch (kind) {
  case L1:
    return (gint64)(x < 0 ? sum - term : sum + term);
  case L2:
  case SUM_SQUARE:
    return (gint64)(sum + term * term);
  case PRODUCT:
    return (gint64)(sum * term);
  case MINIMUM:
    return MIN(total, x);
  case MAXIMUM:
    return MAX(total, x);
  default:
    return (gint64)(sum + term);
  }
}

/* The walk follows the input; the output's step is 0 along a reduced axis. */
static void
reduce_floats(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  const float *x = (const float *)row->data[0];
  float *y = (float *)row->data[1];
  gsize step = (gsize)row->step[1];

  if (op->variant <= MEAN && step == 0) {
    *y += op->kernels->sum(x, row->count);
  } else if (op->variant <= MEAN && step == 1) {
    op->kernels->binary(QS_BINARY_ADD, y, 1, x, 1, y, row->count);
  } else if (step == 0) {
    double total = *y;
    for (gsize i = 0; i < row->count; i++)
      total = fold_real(op->variant, total, x[i]);
    *y = (float)total;
  } else {
    for (gsize i = 0; i < row->count; i++)
      y[i * step] = (float)fold_real(op->variant, y[i * step], x[i]);
  }
}

static void
reduce_integers(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  gint64 *y = (gint64 *)row->data[1];

  for (gint64 i = 0; i < (gint64)row->count; i++)
    y[i * row->step[1]] =
        fold_integer(op->variant, y[i * row->step[1]], ((const gint64 *)row->data[0])[i]);
}

static void
run_reduce_floats(QsOp *op)
{
  int kind = op->variant;
  float *y = op->out[0]->data;
  gsize count = op->out[0]->count, n_terms = op->in[0]->count / count;
  float start = kind == MINIMUM ? INFINITY : kind == MAXIMUM ? -INFINITY : (float)(kind == PRODUCT);

  qs_copy_elements(sizeof start, &start, 0, y, 1, count);
  qs_loop_run(op->state, op, NULL, reduce_floats);
  if (kind == MEAN)
    op->kernels->binary(QS_BINARY_DIV, y, 1, &(float){(float)n_terms}, 0, y, count);
  else if (kind == L2)
    op->kernels->unary(&(QsUnary){QS_UNARY_SQRT}, y, y, count);
}

static void
run_reduce_integers(QsOp *op)
{
  int kind = op->variant;
  gint64 *y = op->out[0]->data;
  gsize count = op->out[0]->count, n_terms = op->in[0]->count / count;
  QsDtype dtype = qs_node_output(op->node, 0)->type.dtype;
  gint64 start = kind == MINIMUM   ? qs_dtype_max(dtype == QS_DTYPE_BOOL ? QS_DTYPE_U8 : dtype)
                 : kind == MAXIMUM ? qs_dtype_min(dtype)
                                   : kind == PRODUCT;

  qs_copy_elements(sizeof start, &start, 0, y, 1, count);
  qs_loop_run(op->state, op, NULL, reduce_integers);
  for (gsize i = 0; i < count && n_terms > 0; i++)
    if (kind == MEAN)
      y[i] /= (gint64)n_terms;
    else if (kind == L2)
      y[i] = (gint64)sqrt((double)(guint64)y[i]);
}

static gboolean
bind_reduce(QsOp *op)
{
  const QsShape *shape = &op->in[0]->shape;
  gboolean is_float = op->in[0]->dtype == QS_DTYPE_F32;
  QsLoop *loop = qs_op_start(op, is_float ? "reduce_" : "reduce_int64",
                             is_float ? run_reduce_floats : run_reduce_integers, sizeof *loop);
  gsize count = 1;
  guint reduced;

  if (!qs_node_get_reduced_axes(op->node, &reduced))
    return qs_op_unsupported(op, _("its axes are not known before the run"));
  qs_loop_init(loop, shape, (QsOperand *[]){op->in[0], op->out[0], NULL});
  for (int i = shape->rank - 1; i >= 0; i--) {
    gboolean is_kept = !(reduced >> i & 1);
    loop->strides[1][i] = is_kept ? (gint64)count : 0;
    count *= is_kept ? (gsize)shape->dims[i] : 1;
  }
  return count == op->out[0]->count ? qs_loop_finish(loop, op) : qs_op_invalid(op);
}

/* Positive if element @a wins over element @b, and 0 for a tie. NaN wins over every number. */
static int
compare_elements(const QsOp *op, gsize a, gsize b)
{
  const float *reals = op->in[0]->data;
  const gint64 *integers = op->in[0]->data;
  int direction = op->variant == MAXIMUM ? 1 : -1;

  if (op->in[0]->dtype != QS_DTYPE_F32)
    return direction * ((integers[a] > integers[b]) - (integers[a] < integers[b]));
  if (isnan(reals[a]) || isnan(reals[b]))
    return !isnan(reals[b]) - !isnan(reals[a]);
  return direction * ((reals[a] > reals[b]) - (reals[a] < reals[b]));
}

static void
run_arg_reduce(QsOp *op)
{
  const QsAxisView *axis = op->state;
  int needed = qs_node_get_int(op->node, "select_last_index", 0) ? 0 : 1;

  for (gsize row = 0; row < op->out[0]->count; row++) {
    gsize first = row / axis->inner * axis->length * axis->inner + row % axis->inner, best = 0;
    for (gsize i = 1; i < axis->length; i++)
      if (compare_elements(op, first + i * axis->inner, first + best * axis->inner) >= needed)
        best = i;
    ((gint64 *)op->out[0]->data)[row] = (gint64)best;
  }
}

static gboolean
bind_arg_reduce(QsOp *op)
{
  QsAxisView *view = qs_op_start(op, "arg_reduce", run_arg_reduce, sizeof *view);
  int axis = qs_op_get_axis(op, op->in[0], 0);

  if (axis < 0)
    return FALSE;
  *view = qs_operand_view_axis(op->in[0], axis);
  return (view->length > 0 && view->outer * view->inner == op->out[0]->count) || qs_op_invalid(op);
}

static void
run_cumsum(QsOp *op)
{
  const QsOperand *x = op->in[0];
  void *y = op->out[0]->data;
  gsize size = qs_operand_size(x);
  gboolean is_exclusive = qs_node_get_int(op->node, "exclusive", 0) != 0;
  gboolean is_reversed = qs_node_get_int(op->node, "reverse", 0) != 0;
  int index = qs_shape_axis(&x->shape, *(const gint64 *)op->in[1]->data);

  if (index < 0) {
    op->fault = _("its axis is out of range");
    return;
  }
  QsAxisView axis = qs_operand_view_axis(x, index);
  for (gsize row = 0; row < axis.outer * axis.inner; row++) {
    gsize first = row / axis.inner * axis.length * axis.inner + row % axis.inner;
    union {
      float real;
      guint64 integer;
    } total = {.integer = 0}, before;
    for (gsize i = 0; i < axis.length; i++) {
      gsize at = first + (is_reversed ? axis.length - 1 - i : i) * axis.inner;
      before = total;
      if (x->dtype == QS_DTYPE_F32)
        total.real += ((const float *)x->data)[at];
      else
        total.integer += ((const guint64 *)x->data)[at];
      memcpy((char *)y + at * size, is_exclusive ? &before : &total, size);
    }
  }
}

static gboolean
bind_cumsum(QsOp *op)
{
  qs_op_start(op, "cumsum", run_cumsum, 0);
  return (op->in[1]->count == 1 && qs_shape_equal(&op->in[0]->shape, &op->out[0]->shape)) ||
         qs_op_invalid(op);
}

const QsOperator qs_reduce_operators[] = {
    {"ArgMax", bind_arg_reduce, "n > i", QS_LAYOUT_PLAIN, MAXIMUM},
    {"ArgMin", bind_arg_reduce, "n > i", QS_LAYOUT_PLAIN, MINIMUM},
    {"CumSum", bind_cumsum, "n i > n=", QS_LAYOUT_PLAIN},
    {"ReduceL1", bind_reduce, "n -? > n=", QS_LAYOUT_STRIDED, L1},
    {"ReduceL2", bind_reduce, "n -? > n=", QS_LAYOUT_STRIDED, L2},
    {"ReduceMax", bind_reduce, "n -? > n=", QS_LAYOUT_STRIDED, MAXIMUM},
    {"ReduceMean", bind_reduce, "n -? > n=", QS_LAYOUT_STRIDED, MEAN},
    {"ReduceMin", bind_reduce, "n -? > n=", QS_LAYOUT_STRIDED, MINIMUM},
    {"ReduceProd", bind_reduce, "n -? > n=", QS_LAYOUT_STRIDED, PRODUCT},
    {"ReduceSum", bind_reduce, "n -? > n=", QS_LAYOUT_STRIDED, SUM},
    {"ReduceSumSquare", bind_reduce, "n -? > n=", QS_LAYOUT_STRIDED, SUM_SQUARE},
    {NULL},
};
