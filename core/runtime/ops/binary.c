/* Element-wise operators on several inputs, with broadcasting. */
#include "core/runtime/loop.h"
#include "core/runtime/ops/families.h"

#include <math.h>

/* These continue QsBinaryKind. */
enum {
  MEAN = QS_N_BINARY,
  POW,
  MOD,  /* with the divisor's sign */
  FMOD, /* with the dividend's */
  EQUAL,
  LESS,
  LESS_OR_EQUAL,
  GREATER,
  GREATER_OR_EQUAL,
  AND,
  OR,
  XOR,
};

typedef struct {
  int kind;
  QsRowFunc *row;
  QsLoop *loops; /* one for each input after the first */
} Binary;

static void
kernel_row(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  op->kernels->binary((QsBinaryKind)((const Binary *)op->state)->kind, (const float *)row->data[1],
                      (gsize)row->step[1], (const float *)row->data[2], (gsize)row->step[2],
                      (float *)row->data[0], row->count);
}

static float
float_at(const QsLoop *loop, const QsRow *row, guint k, gsize index)
{
  gint64 at = (gint64)index * row->step[k];

  return loop->operands[k]->dtype == QS_DTYPE_F32 ? ((const float *)row->data[k])[at]
                                                  : (float)((const gint64 *)row->data[k])[at];
}

static gint64
integer_at(const QsRow *row, guint k, gsize index)
{
  return ((const gint64 *)row->data[k])[(gint64)index * row->step[k]];
}

static void
float_row(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  const float *x = (const float *)row->data[1];
  float *y = (float *)row->data[0];
  gsize step = (gsize)row->step[1];

  if (op->variant == POW && row->step[2] == 0 && float_at(loop, row, 2, 0) == 2) {
    op->kernels->binary(QS_BINARY_MUL, x, step, x, step, y, row->count);
    return;
  }
  for (gsize i = 0; i < row->count; i++)
    y[i] = (op->variant == POW ? powf : fmodf)(x[i * step], float_at(loop, row, 2, i));
}

static gint64
integer_power(gint64 base, gint64 exponent)
{
  guint64 result = 1, factor = (guint64)base;

  if (exponent < 0 && base != 1 && base != -1)
    return 0;
  for (guint64 rest = exponent < 0 ? exponent & 1 : exponent; rest; rest >>= 1, factor *= factor)
    if (rest & 1)
      result *= factor;
  return (gint64)result;
}

/* Overflow wraps. A divisor is not 0. */
static gint64
apply_integers(int kind, gint64 a, gint64 b)
{
  switch (kind) {
  case QS_BINARY_ADD:
    return (gint64)((guint64)a + (guint64)b);
  case QS_BINARY_SUB:
    return (gint64)((guint64)a - (guint64)b);
  case QS_BINARY_MUL:
    return (gint64)((guint64)a * (guint64)b);
  case QS_BINARY_DIV:
    return b == -1 ? (gint64)(0 - (guint64)a) : a / b;
  case QS_BINARY_MIN:
    return MIN(a, b);
  case QS_BINARY_MAX:
    return MAX(a, b);
  case MOD:
  case FMOD: {
    gint64 rest = b == -1 ? 0 : a % b;
    return kind == MOD && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  }
  default:
    return integer_power(a, b);
  }
}

static void
integer_row(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  int kind = ((const Binary *)op->state)->kind;

  for (gsize i = 0; i < row->count; i++) {
    gint64 b = integer_at(row, 2, i);
    if (b == 0 && (kind == QS_BINARY_DIV || kind == MOD || kind == FMOD)) {
      g_atomic_pointer_set(&op->fault, _("it divides an integer by zero"));
      return;
    }
    ((gint64 *)row->data[0])[i] = apply_integers(kind, integer_at(row, 1, i), b);
  }
}

static void
comparison_row(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  int kind = op->variant;
  gboolean if_less = kind == LESS || kind == LESS_OR_EQUAL;
  gboolean if_greater = kind == GREATER || kind == GREATER_OR_EQUAL;
  gboolean if_equal = kind != LESS && kind != GREATER;

  for (gsize i = 0; i < row->count; i++)
    if (loop->operands[1]->dtype == QS_DTYPE_F32) {
      float a = float_at(loop, row, 1, i), b = float_at(loop, row, 2, i);
      row->data[0][i] = (char)(a < b ? if_less : a > b ? if_greater : a == b && if_equal);
    } else {
      gint64 a = integer_at(row, 1, i), b = integer_at(row, 2, i);
      row->data[0][i] = (char)(a < b ? if_less : a > b ? if_greater : if_equal);
    }
}

static void
logic_row(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  for (gint64 i = 0; i < (gint64)row->count; i++) {
    int n_true = (row->data[1][i * row->step[1]] != 0) + (row->data[2][i * row->step[2]] != 0);
    row->data[0][i] = (char)(op->variant == OR ? n_true > 0 : n_true == (op->variant == AND) + 1);
  }
}

static void
run_binary(QsOp *op)
{
  const Binary *binary = op->state;
  float *y = op->out[0]->data;

  for (guint i = 0; i + 1 < op->n_in && op->in[i + 1]; i++)
    qs_loop_run(&binary->loops[i], op, op->threads, binary->row);
  if (op->variant == MEAN)
    op->kernels->binary(QS_BINARY_DIV, y, 1, &(float){(float)op->n_in}, 0, y, op->out[0]->count);
}

static QsRowFunc *
choose_row(int kind, gboolean is_float)
{
  if (kind >= EQUAL)
    return kind >= AND ? logic_row : comparison_row;
  if (!is_float)
    return integer_row;
  return kind < QS_N_BINARY ? kernel_row : float_row;
}

static gboolean
bind_binary(QsOp *op)
{
  gboolean is_float = op->in[0]->dtype == QS_DTYPE_F32;
  int kind = op->variant == MEAN ? QS_BINARY_ADD : op->variant;

  if (op->n_in == 1)
    return qs_op_alias(op);
  if (!is_float && op->in[1]->dtype == QS_DTYPE_F32)
    return qs_op_unsupported(op, _("it raises an integer to a float power"));
  if (qs_node_attr(op->node, "axis"))
    return qs_op_unsupported(op, _("it broadcasts along an axis, as before opset 7"));
  if (kind == MOD && qs_node_get_int(op->node, "fmod", 0))
    kind = FMOD;

  QsRowFunc *row = choose_row(kind, is_float);
  Binary *binary =
      qs_op_start(op, row == kernel_row ? "binary_" : "binary", run_binary, sizeof *binary);
  *binary = (Binary){kind, row, qs_op_alloc(op, op->n_in - 1, sizeof(QsLoop))};
  if (!binary->loops)
    return FALSE;
  for (guint i = 0; i + 1 < op->n_in && op->in[i + 1]; i++) {
    QsOperand *operands[] = {op->out[0], i ? op->out[0] : op->in[0], op->in[i + 1], NULL};
    if (!qs_loop_broadcast(&binary->loops[i], op, operands))
      return FALSE;
  }
  return TRUE;
}

typedef struct {
  QsLoop loop;
  QsCombineFunc *combine;
  QsTerm terms[2];
  QsRounding rounding;
} Quantized;

static void
quantized_row(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  const Quantized *q = op->state;
  QsTerm terms[2];

  for (guint k = 0; k < 2; k++) {
    terms[k] = q->terms[k];
    terms[k].data = row->data[k + 1];
    terms[k].step = (gsize)row->step[k + 1];
  }
  q->combine(&terms[0], &terms[1], &q->rounding, row->data[0], row->count);
}

static void
run_quantized(QsOp *op)
{
  qs_loop_run(&((const Quantized *)op->state)->loop, op, op->threads, quantized_row);
}

static gboolean
bind_quantized(QsOp *op)
{
  gboolean adds = op->variant == QS_BINARY_ADD;
  Quantized *q = qs_op_start(op, adds ? "qadd_" : "qmul_", run_quantized, sizeof *q);
  QsOperand *operands[] = {op->out[0], op->in[0], op->in[3], NULL};
  QsEncoding a, b, y;

  if (!qs_op_get_encoding(op, 1, op->in[0]->dtype, &a) ||
      !qs_op_get_encoding(op, 4, op->in[3]->dtype, &b) ||
      !qs_op_get_encoding(op, 6, op->out[0]->dtype, &y))
    return FALSE;
  q->combine = adds ? op->kernels->integer_add : op->kernels->integer_mul;
  q->terms[0] = (QsTerm){.is_signed = op->in[0]->dtype == QS_DTYPE_S8,
                         .zero_point = a.zero_point,
                         .scale = (adds ? a.scale : a.scale * b.scale) / y.scale};
  q->terms[1] = (QsTerm){.is_signed = op->in[3]->dtype == QS_DTYPE_S8,
                         .zero_point = b.zero_point,
                         .scale = b.scale / y.scale};
  q->rounding = qs_op_get_rounding(op, op->out[0]->dtype, y);
  return qs_loop_broadcast(&q->loop, op, operands);
}

const QsOperator qs_binary_operators[] = {
    {"Add", bind_binary, "n n= > n=", QS_LAYOUT_SHARED, QS_BINARY_ADD},
    {"And", bind_binary, "b b > b", QS_LAYOUT_SHARED, AND},
    {"Div", bind_binary, "n n= > n=", QS_LAYOUT_SHARED, QS_BINARY_DIV},
    {"Equal", bind_binary, "n n= > b", QS_LAYOUT_SHARED, EQUAL},
    {"Greater", bind_binary, "n n= > b", QS_LAYOUT_SHARED, GREATER},
    {"GreaterOrEqual", bind_binary, "n n= > b", QS_LAYOUT_SHARED, GREATER_OR_EQUAL},
    {"Less", bind_binary, "n n= > b", QS_LAYOUT_SHARED, LESS},
    {"LessOrEqual", bind_binary, "n n= > b", QS_LAYOUT_SHARED, LESS_OR_EQUAL},
    {"Max", bind_binary, "n=* > n=", QS_LAYOUT_SHARED, QS_BINARY_MAX},
    {"Mean", bind_binary, "f=* > f=", QS_LAYOUT_SHARED, MEAN},
    {"Min", bind_binary, "n=* > n=", QS_LAYOUT_SHARED, QS_BINARY_MIN},
    {"Mod", bind_binary, "n n= > n=", QS_LAYOUT_SHARED, MOD},
    {"Mul", bind_binary, "n n= > n=", QS_LAYOUT_SHARED, QS_BINARY_MUL},
    {"Or", bind_binary, "b b > b", QS_LAYOUT_SHARED, OR},
    {"PRelu", bind_binary, "f f > f", QS_LAYOUT_SHARED, QS_BINARY_PRELU},
    {"Pow", bind_binary, "n n > n=", QS_LAYOUT_SHARED, POW},
    {"QLinearAdd", bind_quantized, "q - -? q - -? - -? > q", QS_LAYOUT_SHARED, QS_BINARY_ADD},
    {"QLinearMul", bind_quantized, "q - -? q - -? - -? > q", QS_LAYOUT_SHARED, QS_BINARY_MUL},
    {"Sub", bind_binary, "n n= > n=", QS_LAYOUT_SHARED, QS_BINARY_SUB},
    {"Sum", bind_binary, "n=* > n=", QS_LAYOUT_SHARED, QS_BINARY_ADD},
    {"Xor", bind_binary, "b b > b", QS_LAYOUT_SHARED, XOR},
    {NULL},
};
