/* Element-wise operators on several inputs, with broadcasting. */
#include "core/runtime/convert.h"
#include "core/runtime/loop.h"
#include "core/runtime/ops/arithmetic.h"
#include "core/runtime/ops/families.h"

#include <math.h>

/* These continue the kinds of qs_combine_reals(). */
enum {
  MEAN = QS_N_COMBINATIONS,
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
  gboolean is_unsigned;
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

static double
real_at(const QsLoop *loop, const QsRow *row, guint k, gsize index)
{
  return qs_real_get(loop->operands[k]->dtype, row->data[k], index * (gsize)row->step[k]);
}

static gint64
integer_at(const QsRow *row, guint k, gsize index)
{
  return ((const gint64 *)row->data[k])[(gint64)index * row->step[k]];
}

static void
real_row(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  QsDtype dtype = loop->operands[0]->dtype;

  for (gsize i = 0; i < row->count; i++) {
    double result = qs_combine_reals(((const Binary *)op->state)->kind, real_at(loop, row, 1, i),
                                     real_at(loop, row, 2, i));
    if (dtype == QS_DTYPE_S64)
      ((gint64 *)row->data[0])[i] = qs_cut_fraction(result, dtype);
    else
      qs_real_set(dtype, row->data[0], i, result);
  }
}

static void
power_row(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  const float *x = (const float *)row->data[1];
  float *y = (float *)row->data[0];
  gsize step = (gsize)row->step[1];
  double power = row->step[2] == 0 ? real_at(loop, row, 2, 0) : 0;

  if (power == 2 || power == 3) {
    op->kernels->binary(QS_BINARY_MUL, x, step, x, step, y, row->count);
    if (power == 3)
      op->kernels->binary(QS_BINARY_MUL, y, 1, x, step, y, row->count);
    return;
  }
  for (gsize i = 0; i < row->count; i++)
    y[i] = powf(x[i * step], (float)real_at(loop, row, 2, i));
}

static void
integer_row(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  const Binary *binary = op->state;
  int kind = binary->kind;

  for (gsize i = 0; i < row->count; i++) {
    gint64 b = integer_at(row, 2, i);
    if (b == 0 && (kind == QS_BINARY_DIV || kind == QS_COMBINE_MOD || kind == QS_COMBINE_FMOD)) {
      g_atomic_pointer_set(&op->fault, _("it divides an integer by zero"));
      return;
    }
    ((gint64 *)row->data[0])[i] =
        qs_combine_integers(kind, binary->is_unsigned, integer_at(row, 1, i), b);
  }
}

static void
comparison_row(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  int kind = op->variant;
  gboolean if_less = kind == LESS || kind == LESS_OR_EQUAL;
  gboolean if_greater = kind == GREATER || kind == GREATER_OR_EQUAL;
  gboolean if_equal = kind != LESS && kind != GREATER;
  gint64 flip = ((const Binary *)op->state)->is_unsigned ? G_MININT64 : 0;

  for (gsize i = 0; i < row->count; i++)
    if (loop->operands[1]->dtype == QS_DTYPE_S64) {
      gint64 a = integer_at(row, 1, i) ^ flip, b = integer_at(row, 2, i) ^ flip;
      row->data[0][i] = (char)(a < b ? if_less : a > b ? if_greater : if_equal);
    } else {
      double a = real_at(loop, row, 1, i), b = real_at(loop, row, 2, i);
      row->data[0][i] = (char)(a < b ? if_less : a > b ? if_greater : a == b && if_equal);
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
  const QsOperand *y = op->out[0];

  for (guint i = 0; i + 1 < op->n_in && op->in[i + 1]; i++)
    qs_loop_run(&binary->loops[i], op, op->threads, binary->row);
  for (gsize i = 0; op->variant == MEAN && i < y->count; i++)
    qs_real_set(y->dtype, y->data, i, qs_real_get(y->dtype, y->data, i) / op->n_in);
}

static QsRowFunc *
choose_row(int kind, QsDtype a, QsDtype b)
{
  if (kind >= EQUAL)
    return kind >= AND ? logic_row : comparison_row;
  if (a == QS_DTYPE_S64 && b == a)
    return integer_row;
  if (a == QS_DTYPE_F32 && kind <= QS_COMBINE_POW)
    return kind == QS_COMBINE_POW ? power_row : kernel_row;
  return real_row;
}

/* Returns: -1 after failing */
static int
find_kind(const QsOp *op)
{
  if (op->variant == QS_COMBINE_SHIFT_LEFT) {
    int direction = qs_op_get_choice(op, "direction", "LEFT RIGHT");
    return direction < 0 ? -1 : QS_COMBINE_SHIFT_LEFT + direction;
  }
  if (op->variant == QS_COMBINE_MOD && qs_node_get_int(op->node, "fmod", 0))
    return QS_COMBINE_FMOD;
  return op->variant == MEAN ? QS_BINARY_ADD : op->variant;
}

static gboolean
bind_binary(QsOp *op)
{
  int kind = find_kind(op);

  if (kind < 0)
    return FALSE;
  if (op->n_in == 1)
    return qs_op_alias(op);
  if (qs_node_attr(op->node, "axis"))
    return qs_op_unsupported(op, _("it broadcasts along an axis, as before opset 7"));

  QsRowFunc *row = choose_row(kind, op->in[0]->dtype, op->in[1]->dtype);
  Binary *binary =
      qs_op_start(op, row == kernel_row ? "binary_" : "binary", run_binary, sizeof *binary);
  *binary =
      (Binary){kind, qs_op_is_uint64(op, 0), row, qs_op_alloc(op, op->n_in - 1, sizeof(QsLoop))};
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
    {"Add", bind_binary, "w w= > w=", QS_LAYOUT_SHARED, QS_BINARY_ADD},
    {"And", bind_binary, "b b > b", QS_LAYOUT_SHARED, AND},
    {"BitShift", bind_binary, "i i= > i=", QS_LAYOUT_SHARED, QS_COMBINE_SHIFT_LEFT},
    {"BitwiseAnd", bind_binary, "i i= > i=", QS_LAYOUT_SHARED, QS_COMBINE_AND},
    {"BitwiseOr", bind_binary, "i i= > i=", QS_LAYOUT_SHARED, QS_COMBINE_OR},
    {"BitwiseXor", bind_binary, "i i= > i=", QS_LAYOUT_SHARED, QS_COMBINE_XOR},
    {"Div", bind_binary, "w w= > w=", QS_LAYOUT_SHARED, QS_BINARY_DIV},
    {"Equal", bind_binary, "w w= > b", QS_LAYOUT_SHARED, EQUAL},
    {"Greater", bind_binary, "w w= > b", QS_LAYOUT_SHARED, GREATER},
    {"GreaterOrEqual", bind_binary, "w w= > b", QS_LAYOUT_SHARED, GREATER_OR_EQUAL},
    {"Less", bind_binary, "w w= > b", QS_LAYOUT_SHARED, LESS},
    {"LessOrEqual", bind_binary, "w w= > b", QS_LAYOUT_SHARED, LESS_OR_EQUAL},
    {"Max", bind_binary, "w=* > w=", QS_LAYOUT_SHARED, QS_BINARY_MAX},
    {"Mean", bind_binary, "d=* > d=", QS_LAYOUT_SHARED, MEAN},
    {"Min", bind_binary, "w=* > w=", QS_LAYOUT_SHARED, QS_BINARY_MIN},
    {"Mod", bind_binary, "w w= > w=", QS_LAYOUT_SHARED, QS_COMBINE_MOD},
    {"Mul", bind_binary, "w w= > w=", QS_LAYOUT_SHARED, QS_BINARY_MUL},
    {"Or", bind_binary, "b b > b", QS_LAYOUT_SHARED, OR},
    {"PRelu", bind_binary, "w w= > w=", QS_LAYOUT_SHARED, QS_BINARY_PRELU},
    {"Pow", bind_binary, "w w > w=", QS_LAYOUT_SHARED, QS_COMBINE_POW},
    {"QLinearAdd", bind_quantized, "q - -? q - -? - -? > q", QS_LAYOUT_SHARED, QS_BINARY_ADD},
    {"QLinearMul", bind_quantized, "q - -? q - -? - -? > q", QS_LAYOUT_SHARED, QS_BINARY_MUL},
    {"Sub", bind_binary, "w w= > w=", QS_LAYOUT_SHARED, QS_BINARY_SUB},
    {"Sum", bind_binary, "w=* > w=", QS_LAYOUT_SHARED, QS_BINARY_ADD},
    {"Xor", bind_binary, "b b > b", QS_LAYOUT_SHARED, XOR},
    {NULL},
};
