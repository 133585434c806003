/* Operators that compute each element from the same element of one input. */
#include "core/runtime/loop.h"
#include "core/runtime/ops/families.h"

#include <math.h>

static gboolean bind_unary(QsOp *op);

static QsUnary
default_parameters(QsUnaryKind kind, const char *name)
{
  switch (kind) {
  case QS_UNARY_CLAMP:
    return (QsUnary){kind, g_str_equal(name, "Relu") ? 0 : -INFINITY, INFINITY};
  case QS_UNARY_LEAKY_RELU:
    return (QsUnary){kind, 0.01f};
  case QS_UNARY_HARD_SIGMOID:
    return (QsUnary){kind, 0.2f, 0.5f};
  default:
    return (QsUnary){kind, g_str_equal(name, "QuickGelu") ? 1.702f : 1};
  }
}

gboolean
qs_unary_from_name(const char *name, QsUnary *unary)
{
  for (const QsOperator *row = qs_unary_operators; row->name; row++)
    if (row->bind == bind_unary && g_str_equal(row->name, name)) {
      *unary = default_parameters((QsUnaryKind)row->variant, name);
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
  op->kernels->unary(&state->unary, x, y, row->count);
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
run_integers(QsOp *op)
{
  const Unary *state = op->state;
  const gint64 *x = op->in[0]->data;
  gint64 *y = op->out[0]->data;
  gint64 low = state->unary.alpha == 0 ? 0 : G_MININT64;
  gint64 high = op->in[2] ? *(const gint64 *)op->in[2]->data : G_MAXINT64;

  if (op->in[1])
    low = *(const gint64 *)op->in[1]->data;
  for (gsize i = 0; i < op->out[0]->count; i++) {
    if (op->variant == QS_UNARY_CLAMP)
      y[i] = MIN(MAX(x[i], low), high);
    else
      y[i] = op->variant == QS_UNARY_NEG || x[i] < 0 ? (gint64)(0 - (guint64)x[i]) : x[i];
  }
}

static gboolean
bind_unary(QsOp *op)
{
  const QsNode *node = op->node;
  gboolean is_float = op->in[0]->dtype == QS_DTYPE_F32, is_clip = qs_node_is(node, "Clip");
  Unary *state = qs_op_start(op, is_float ? "unary_" : "unary_int64",
                             is_float ? run_floats : run_integers, sizeof *state);
  QsUnary *unary = &state->unary;

  *unary = default_parameters((QsUnaryKind)op->variant, node->op);
  unary->alpha = qs_node_get_float(node, is_clip ? "min" : "alpha", unary->alpha);
  unary->beta = qs_node_get_float(node, is_clip ? "max" : "beta", unary->beta);
  if (unary->kind == QS_UNARY_GELU &&
      g_str_equal(qs_node_get_string(node, "approximate", "none"), "tanh"))
    unary->kind = QS_UNARY_GELU_TANH;

  for (guint i = 1; is_clip && i < op->n_in; i++)
    if (op->in[i] && op->in[i]->count != 1)
      return qs_op_invalid(op);
  if (!qs_shape_equal(&op->in[0]->shape, &op->out[0]->shape))
    return qs_op_invalid(op);
  QsOperand *bias = is_clip ? NULL : op->in[1];
  return qs_loop_broadcast(&state->loop, op, (QsOperand *[]){op->out[0], op->in[0], bias, NULL});
}

enum {
  NOT,
  IS_NAN
};

static void
run_predicate(QsOp *op)
{
  const void *x = op->in[0]->data;
  guint8 *y = op->out[0]->data;

  for (gsize i = 0; i < op->out[0]->count; i++)
    y[i] = op->variant == NOT ? !((const guint8 *)x)[i] : isnan(((const float *)x)[i]) != 0;
}

static gboolean
bind_predicate(QsOp *op)
{
  qs_op_start(op, "predicate", run_predicate, 0);
  return qs_shape_equal(&op->in[0]->shape, &op->out[0]->shape) || qs_op_invalid(op);
}

const QsOperator qs_unary_operators[] = {
    {"Abs", bind_unary, "n > n=", QS_LAYOUT_SHARED, QS_UNARY_ABS},
    {"BiasGelu", bind_unary, "f f > f", QS_LAYOUT_SHARED, QS_UNARY_GELU},
    {"Ceil", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_CEIL},
    {"Clip", bind_unary, "n n=? n=? > n=", QS_LAYOUT_SHARED, QS_UNARY_CLAMP},
    {"Cos", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_COS},
    {"Elu", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_ELU},
    {"Erf", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_ERF},
    {"Exp", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_EXP},
    {"FastGelu", bind_unary, "f f? > f", QS_LAYOUT_SHARED, QS_UNARY_GELU_TANH},
    {"Floor", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_FLOOR},
    {"Gelu", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_GELU},
    {"HardSigmoid", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_HARD_SIGMOID},
    {"HardSwish", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_HARD_SWISH},
    {"IsNaN", bind_predicate, "f > b", QS_LAYOUT_SHARED, IS_NAN},
    {"LeakyRelu", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_LEAKY_RELU},
    {"Log", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_LOG},
    {"Neg", bind_unary, "n > n=", QS_LAYOUT_SHARED, QS_UNARY_NEG},
    {"Not", bind_predicate, "b > b", QS_LAYOUT_SHARED, NOT},
    {"QuickGelu", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_SWISH},
    {"Reciprocal", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_RECIPROCAL},
    {"Relu", bind_unary, "n > n=", QS_LAYOUT_SHARED, QS_UNARY_CLAMP},
    {"Round", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_ROUND},
    {"Sigmoid", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_SIGMOID},
    {"Sin", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_SIN},
    {"Softplus", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_SOFTPLUS},
    {"Sqrt", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_SQRT},
    {"Swish", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_SWISH},
    {"Tanh", bind_unary, "f > f", QS_LAYOUT_SHARED, QS_UNARY_TANH},
    {NULL},
};
