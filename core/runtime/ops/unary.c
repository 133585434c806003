/* Operators that compute each element from the same element of one input. */
#include "core/runtime/loop.h"
#include "core/runtime/ops/arithmetic.h"
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/functions.h"

#include <math.h>

static gboolean bind_unary(QsOp *op);

static QsUnary
default_parameters(int kind, const char *name)
{
  QsUnary unary = qs_function_default(kind);

  if (g_str_equal(name, "Clip"))
    unary.alpha = -INFINITY;
  else if (g_str_equal(name, "QuickGelu"))
    unary.alpha = 1.702f;
  return unary;
}

gboolean
qs_unary_from_name(const char *name, QsUnary *unary)
{
  for (const QsOperator *row = qs_unary_operators; row->name; row++)
    if (row->bind == bind_unary && row->variant < QS_N_UNARY && g_str_equal(row->name, name)) {
      *unary = default_parameters(row->variant, name);
      return TRUE;
    }
  return FALSE;
}

typedef struct {
  QsUnary unary;
  QsLoop loop;
} Unary;

static void
map_row(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  const Unary *state = op->state;
  const float *x = (const float *)row->data[1];
  float *y = (float *)row->data[0];

  if (loop->n_operands == 3) {
    op->kernels->binary(QS_BINARY_ADD, x, 1, (const float *)row->data[2], (gsize)row->step[2], y,
                        row->count);
    x = y;
  }
  qs_function_map(op->kernels, &state->unary, x, y, row->count);
}

static void
run_floats(QsOp *op)
{
  Unary *state = op->state;

  if (op->variant == QS_UNARY_CLAMP && op->in[1])
    state->unary.alpha = *(const float *)op->in[1]->data;
  if (op->variant == QS_UNARY_CLAMP && op->in[2])
    state->unary.beta = *(const float *)op->in[2]->data;
  qs_loop_run(&state->loop, op, op->threads, map_row);
}

static void
run_doubles(QsOp *op)
{
  const Unary *state = op->state;
  const double *x = op->in[0]->data;
  double *y = op->out[0]->data;

  for (gsize i = 0; i < op->out[0]->count; i++) {
    y[i] = qs_function_apply(&state->unary, x[i]);
    for (guint bound = 1; bound <= 2; bound++)
      if (op->in[bound])
        y[i] = qs_combine_reals(bound == 1 ? QS_BINARY_MAX : QS_BINARY_MIN, y[i],
                                *(const double *)op->in[bound]->data);
  }
}

static gint64
map_integer(const QsOp *op, gboolean is_unsigned, gint64 x)
{
  gboolean is_negative = x < 0 && !is_unsigned;

  if (op->variant == QS_FUNCTION_SIGN)
    return is_negative ? -1 : x != 0;
  if (op->variant != QS_UNARY_CLAMP)
    return op->variant == QS_UNARY_NEG || is_negative ? (gint64)(0 - (guint64)x) : x;

  if (is_negative && ((const Unary *)op->state)->unary.alpha == 0)
    x = 0;
  for (guint bound = 1; bound <= 2; bound++)
    if (op->in[bound])
      x = qs_combine_integers(bound == 1 ? QS_BINARY_MAX : QS_BINARY_MIN, is_unsigned, x,
                              *(const gint64 *)op->in[bound]->data);
  return x;
}

static void
run_integers(QsOp *op)
{
  gboolean is_unsigned = qs_op_is_uint64(op, 0);

  for (gsize i = 0; i < op->out[0]->count; i++)
    ((gint64 *)op->out[0]->data)[i] =
        map_integer(op, is_unsigned, ((const gint64 *)op->in[0]->data)[i]);
}

static Unary *
start_unary(QsOp *op)
{
  if (op->in[0]->dtype == QS_DTYPE_S64)
    return qs_op_start(op, "unary_int64", run_integers, sizeof(Unary));
  if (op->in[0]->dtype == QS_DTYPE_F64)
    return qs_op_start(op, "unary_float64", run_doubles, sizeof(Unary));
  return qs_op_start(op, op->variant < QS_N_UNARY ? "unary_" : "unary", run_floats, sizeof(Unary));
}

static gboolean
bind_unary(QsOp *op)
{
  const QsNode *node = op->node;
  gboolean is_clip = qs_node_is(node, "Clip");
  Unary *state = start_unary(op);
  QsUnary *unary = &state->unary;

  *unary = default_parameters(op->variant, node->op);
  unary->alpha = qs_node_get_float(node, is_clip ? "min" : "alpha", unary->alpha);
  unary->beta = qs_node_get_float(node,
                                  is_clip                           ? "max"
                                  : op->variant == QS_FUNCTION_SELU ? "gamma"
                                                                    : "beta",
                                  unary->beta);
  if (unary->kind == QS_UNARY_GELU &&
      g_str_equal(qs_node_get_string(node, "approximate", "none"), "tanh"))
    unary->kind = QS_UNARY_GELU_TANH;

  for (guint i = 1; is_clip && i < op->n_in; i++)
    if (op->in[i] && op->in[i]->count != 1)
      return qs_op_invalid(op);
  if (!qs_op_keeps_shape(op))
    return FALSE;
  QsOperand *bias = is_clip ? NULL : op->in[1];
  return qs_loop_broadcast(&state->loop, op, (QsOperand *[]){op->out[0], op->in[0], bias, NULL});
}

enum {
  NOT,
  BITWISE_NOT,
  IS_NAN,
  IS_INF
};

static void
run_predicate(QsOp *op)
{
  const QsOperand *x = op->in[0], *y = op->out[0];
  gboolean finds_sign[] = {qs_node_get_int(op->node, "detect_negative", 1) != 0,
                           qs_node_get_int(op->node, "detect_positive", 1) != 0};

  for (gsize i = 0; i < y->count; i++)
    if (op->variant == BITWISE_NOT) {
      ((gint64 *)y->data)[i] = ~((const gint64 *)x->data)[i];
    } else if (op->variant == NOT) {
      ((guint8 *)y->data)[i] = !((const guint8 *)x->data)[i];
    } else {
      double number = qs_real_get(x->dtype, x->data, i);
      ((guint8 *)y->data)[i] =
          op->variant == IS_NAN ? isnan(number) != 0 : isinf(number) && finds_sign[number > 0];
    }
}

static gboolean
bind_predicate(QsOp *op)
{
  qs_op_start(op, "predicate", run_predicate, 0);
  return qs_op_keeps_shape(op);
}

const QsOperator qs_unary_operators[] = {
    {"Abs", bind_unary, "w > w=", QS_LAYOUT_SHARED, QS_UNARY_ABS},
    {"Acos", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_FUNCTION_ACOS},
    {"Acosh", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_FUNCTION_ACOSH},
    {"Asin", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_FUNCTION_ASIN},
    {"Asinh", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_FUNCTION_ASINH},
    {"Atan", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_FUNCTION_ATAN},
    {"Atanh", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_FUNCTION_ATANH},
    {"BiasGelu", bind_unary, "f f > f", QS_LAYOUT_SHARED, QS_UNARY_GELU},
    {"BitwiseNot", bind_predicate, "i > i=", QS_LAYOUT_SHARED, BITWISE_NOT},
    {"Ceil", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_CEIL},
    {"Celu", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_FUNCTION_CELU},
    {"Clip", bind_unary, "w w=? w=? > w=", QS_LAYOUT_SHARED, QS_UNARY_CLAMP},
    {"Cos", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_COS},
    {"Cosh", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_FUNCTION_COSH},
    {"Elu", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_ELU},
    {"Erf", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_ERF},
    {"Exp", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_EXP},
    {"FastGelu", bind_unary, "f f? > f", QS_LAYOUT_SHARED, QS_UNARY_GELU_TANH},
    {"Floor", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_FLOOR},
    {"Gelu", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_GELU},
    {"HardSigmoid", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_HARD_SIGMOID},
    {"HardSwish", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_HARD_SWISH},
    {"IsInf", bind_predicate, "d > b", QS_LAYOUT_SHARED, IS_INF},
    {"IsNaN", bind_predicate, "d > b", QS_LAYOUT_SHARED, IS_NAN},
    {"LeakyRelu", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_LEAKY_RELU},
    {"Log", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_LOG},
    {"Mish", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_FUNCTION_MISH},
    {"Neg", bind_unary, "w > w=", QS_LAYOUT_SHARED, QS_UNARY_NEG},
    {"Not", bind_predicate, "b > b", QS_LAYOUT_SHARED, NOT},
    {"QuickGelu", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_SWISH},
    {"Reciprocal", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_RECIPROCAL},
    {"Relu", bind_unary, "w > w=", QS_LAYOUT_SHARED, QS_UNARY_CLAMP},
    {"Round", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_ROUND},
    {"Selu", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_FUNCTION_SELU},
    {"Sigmoid", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_SIGMOID},
    {"Sign", bind_unary, "w > w=", QS_LAYOUT_SHARED, QS_FUNCTION_SIGN},
    {"Sin", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_SIN},
    {"Sinh", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_FUNCTION_SINH},
    {"Softplus", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_SOFTPLUS},
    {"Softsign", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_FUNCTION_SOFTSIGN},
    {"Sqrt", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_SQRT},
    {"Swish", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_SWISH},
    {"Tan", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_FUNCTION_TAN},
    {"Tanh", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_UNARY_TANH},
    {"ThresholdedRelu", bind_unary, "d > d=", QS_LAYOUT_SHARED, QS_FUNCTION_THRESHOLDED_RELU},
    {NULL},
};
