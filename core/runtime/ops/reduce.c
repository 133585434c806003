/* Reductions and scans, on float32, float64 or int64. */
#include "core/graph/geometry.h"
#include "core/runtime/loop.h"
#include "core/runtime/ops/arithmetic.h"
#include "core/runtime/ops/families.h"

#include <math.h>

enum {
  SUM,
  MEAN,
  LOG_SUM,
  LOG_SUM_EXP,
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
  case LOG_SUM_EXP:
    /* The total is a logarithm all along, so that nothing overflows. */
    return total == x ? x + M_LN2 : MAX(total, x) + log1p(exp(-fabs(total - x)));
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
fold_integer(int kind, gboolean is_unsigned, gint64 total, gint64 x)
{
  guint64 sum = (guint64)total, term = (guint64)x;

  switch (kind) {
  case L1:
    return (gint64)(x < 0 && !is_unsigned ? sum - term : sum + term);
  case L2:
  case SUM_SQUARE:
    return (gint64)(sum + term * term);
  case PRODUCT:
    return (gint64)(sum * term);
  case MINIMUM:
  case MAXIMUM:
    return qs_combine_integers(kind == MINIMUM ? QS_BINARY_MIN : QS_BINARY_MAX, is_unsigned, total,
                               x);
  default:
    return (gint64)(sum + term);
  }
}

/* The walk follows the input; the output's step is 0 along a reduced axis. */
static void
reduce_reals(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  QsDtype dtype = op->in[0]->dtype;
  const void *x = row->data[0];
  void *y = row->data[1];
  gsize step = (gsize)row->step[1];
  gboolean has_kernel = dtype == QS_DTYPE_F32 && op->variant <= LOG_SUM;

  if (has_kernel && step == 0) {
    *(float *)y += op->kernels->sum(x, row->count);
  } else if (has_kernel && step == 1) {
    op->kernels->binary(QS_BINARY_ADD, y, 1, x, 1, y, row->count);
  } else if (step == 0) {
    double total = qs_real_get(dtype, y, 0);
    for (gsize i = 0; i < row->count; i++)
      total = fold_real(op->variant, total, qs_real_get(dtype, x, i));
    qs_real_set(dtype, y, 0, total);
  } else {
    for (gsize i = 0; i < row->count; i++)
      qs_real_set(
          dtype, y, i * step,
          fold_real(op->variant, qs_real_get(dtype, y, i * step), qs_real_get(dtype, x, i)));
  }
}

static void
reduce_integers(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  gint64 *y = (gint64 *)row->data[1];
  gboolean is_unsigned = qs_op_is_uint64(op, 0);

  for (gint64 i = 0; i < (gint64)row->count; i++)
    y[i * row->step[1]] = fold_integer(op->variant, is_unsigned, y[i * row->step[1]],
                                       ((const gint64 *)row->data[0])[i]);
}

/* The pixels of one channels-last image are too short for a call each. */
static gboolean
sum_pixels(const QsOp *op, const QsLoop *loop)
{
  enum {
    MAX_CHANNELS = 256
  };
  gsize n_channels = op->out[0]->count;

  if (op->in[0]->dtype != QS_DTYPE_F32 || op->variant > LOG_SUM || loop->rank != 2 ||
      loop->strides[1][0] != 0 || loop->strides[1][1] != 1 || n_channels > MAX_CHANNELS)
    return FALSE;
  op->kernels->sum_pool(&(QsPatch){QS_NUMBER_F32, op->in[0]->data, 1, (gsize)loop->dims[0],
                                   .pixel_stride = n_channels, .n_channels = n_channels},
                        op->out[0]->data);
  return TRUE;
}

static void
run_reduce_reals(QsOp *op)
{
  int kind = op->variant;
  const QsOperand *y = op->out[0];
  gsize n_terms = op->in[0]->count / y->count;
  double start = kind == MINIMUM                          ? INFINITY
                 : kind == MAXIMUM || kind == LOG_SUM_EXP ? -INFINITY
                                                          : (double)(kind == PRODUCT);

  for (gsize i = 0; i < y->count; i++)
    qs_real_set(y->dtype, y->data, i, start);
  if (n_terms == 0 || !sum_pixels(op, op->state))
    qs_loop_run(op->state, op, NULL, reduce_reals);
  for (gsize i = 0; (kind == MEAN || kind == L2 || kind == LOG_SUM) && i < y->count; i++) {
    double total = qs_real_get(y->dtype, y->data, i);
    qs_real_set(y->dtype, y->data, i,
                kind == MEAN ? total / (double)n_terms : (kind == L2 ? sqrt : log)(total));
  }
}

static void
run_reduce_integers(QsOp *op)
{
  int kind = op->variant;
  gint64 *y = op->out[0]->data;
  gsize count = op->out[0]->count, n_terms = op->in[0]->count / count;
  QsDtype dtype = qs_node_output(op->node, 0)->type.dtype;
  gint64 largest = dtype == QS_DTYPE_U64 ? -1 : dtype == QS_DTYPE_BOOL ? 1 : qs_dtype_max(dtype);
  gint64 start = kind == MINIMUM   ? largest
                 : kind == MAXIMUM ? qs_dtype_min(dtype)
                                   : kind == PRODUCT;

  qs_copy_elements(sizeof start, &start, 0, y, 1, count);
  qs_loop_run(op->state, op, NULL, reduce_integers);
  for (gsize i = 0; i < count && n_terms > 0; i++)
    if (kind == MEAN)
      y[i] = qs_combine_integers(QS_BINARY_DIV, dtype == QS_DTYPE_U64, y[i], (gint64)n_terms);
    else if (kind == L2)
      y[i] = (gint64)sqrt((double)(guint64)y[i]);
}

static gboolean
bind_reduce(QsOp *op)
{
  const QsShape *shape = &op->in[0]->shape;
  gboolean is_real = op->in[0]->dtype != QS_DTYPE_S64;
  QsLoop *loop = qs_op_start(op, is_real ? "reduce_" : "reduce_int64",
                             is_real ? run_reduce_reals : run_reduce_integers, sizeof *loop);
  gsize count = 1;
  guint reduced;

  if (!qs_node_get_reduced_axes(op->node, &reduced))
    return qs_op_invalid(op);
  qs_loop_init(loop, shape, (QsOperand *[]){op->in[0], op->out[0], NULL});
  for (int i = shape->rank - 1; i >= 0; i--) {
    gboolean is_kept = !(reduced >> i & 1);
    loop->strides[1][i] = is_kept ? (gint64)count : 0;
    count *= is_kept ? (gsize)shape->dims[i] : 1;
  }
  return count == op->out[0]->count ? qs_loop_finish(loop, op) : qs_op_invalid(op);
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
    gsize first = qs_axis_row_start(&axis, row);
    union {
      float real;
      double precise;
      guint64 integer;
    } total = {.integer = 0}, before;
    for (gsize i = 0; i < axis.length; i++) {
      gsize at = first + (is_reversed ? axis.length - 1 - i : i) * axis.inner;
      before = total;
      if (x->dtype == QS_DTYPE_F32)
        total.real += ((const float *)x->data)[at];
      else if (x->dtype == QS_DTYPE_F64)
        total.precise += ((const double *)x->data)[at];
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

static gboolean
reads_integers(const QsNode *node)
{
  return qs_node_input(node, 0) && qs_dtype_is_integer(qs_node_input(node, 0)->type.dtype);
}

const QsOperator qs_reduce_operators[] = {
    {"CumSum", bind_cumsum, "w i > w=", QS_LAYOUT_PLAIN},
    {"ReduceL1", bind_reduce, "w -? > w=", QS_LAYOUT_STRIDED, L1},
    {"ReduceL2", bind_reduce, "w -? > w=", QS_LAYOUT_STRIDED, L2},
    {"ReduceLogSum", bind_reduce, "d -? > d=", QS_LAYOUT_STRIDED, LOG_SUM},
    {"ReduceLogSum", bind_reduce, "x -? > x=", QS_LAYOUT_STRIDED, LOG_SUM, reads_integers},
    {"ReduceLogSumExp", bind_reduce, "d -? > d=", QS_LAYOUT_STRIDED, LOG_SUM_EXP},
    {"ReduceLogSumExp", bind_reduce, "x -? > x=", QS_LAYOUT_STRIDED, LOG_SUM_EXP, reads_integers},
    {"ReduceMax", bind_reduce, "w -? > w=", QS_LAYOUT_STRIDED, MAXIMUM},
    {"ReduceMean", bind_reduce, "w -? > w=", QS_LAYOUT_STRIDED, MEAN},
    {"ReduceMin", bind_reduce, "w -? > w=", QS_LAYOUT_STRIDED, MINIMUM},
    {"ReduceProd", bind_reduce, "w -? > w=", QS_LAYOUT_STRIDED, PRODUCT},
    {"ReduceSum", bind_reduce, "w -? > w=", QS_LAYOUT_STRIDED, SUM},
    {"ReduceSumSquare", bind_reduce, "w -? > w=", QS_LAYOUT_STRIDED, SUM_SQUARE},
    {NULL},
};
