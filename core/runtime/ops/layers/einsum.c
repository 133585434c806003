/* Einsum, and MatMul on the types that the kernels lack. Inputs are multiplied two at a time:
 * floats as batches of matrices, and other types in a plain loop over all their indices. */
#include "core/graph/einsum.h"
#include "core/runtime/loop.h"
#include "core/runtime/ops/arithmetic.h"
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/layers/part.h"

/* A tensor, seen through the equation's indices. */
typedef struct {
  QsOperand *operand;
  guint indices;               /* a bit for each that it has */
  gint64 strides[QS_MAX_RANK]; /* for each index */
} Term;

/* A part, or else a loop. */
typedef struct {
  QsOp *product;
  QsLoop loop;
  QsOperand *sum; /* (nullable): what the loop adds up; else it copies */
} Action;

typedef struct {
  QsShape sizes;
  Action *actions;
  guint n_actions;
} Einsum;

static void
add_products(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  QsDtype dtype = loop->operands[0]->dtype;
  gboolean has_factor = loop->n_operands == 3;

  for (gsize i = 0; i < row->count; i++) {
    gsize y = i * (gsize)row->step[0], a = i * (gsize)row->step[1], b = i * (gsize)row->step[2];
    if (dtype == QS_DTYPE_S64)
      ((guint64 *)row->data[0])[y] +=
          ((guint64 *)row->data[1])[a] * (has_factor ? ((guint64 *)row->data[2])[b] : 1);
    else
      qs_real_set(dtype, row->data[0], y,
                  qs_real_get(dtype, row->data[0], y) +
                      qs_real_get(dtype, row->data[1], a) *
                          (has_factor ? qs_real_get(dtype, row->data[2], b) : 1));
  }
}

static void
run_einsum(QsOp *op)
{
  const Einsum *einsum = op->state;

  for (guint i = 0; i < einsum->n_actions; i++) {
    const Action *action = &einsum->actions[i];
    if (action->product) {
      qs_part_run(action->product, op);
    } else if (action->sum) {
      memset(action->sum->data, 0, action->sum->count * qs_operand_size(action->sum));
      qs_loop_run(&action->loop, op, NULL, add_products);
    } else {
      qs_copy_run(&action->loop, op);
    }
  }
}

static Term
describe(QsOperand *operand, const QsSubscripts *subscripts)
{
  Term term = {operand};
  gint64 strides[QS_MAX_RANK];

  qs_operand_strides(operand, strides);
  /* An index that occurs twice walks the diagonal. */
  for (int i = 0; i < subscripts->rank; i++) {
    term.indices |= 1u << subscripts->indices[i];
    term.strides[subscripts->indices[i]] += operand->shape.dims[i] == 1 ? 0 : strides[i];
  }
  return term;
}

/* Scratch with an axis for each of three groups of indices. */
static gboolean
add_term(QsOp *op, const guint groups[3], Term *term)
{
  const QsShape *sizes = &((const Einsum *)op->state)->sizes;
  QsShape shape = QS_SHAPE(1, 1, 1);
  gsize stride = 1;

  *term = (Term){.indices = groups[0] | groups[1] | groups[2]};
  for (int group = 2; group >= 0; group--)
    for (int i = sizes->rank - 1; i >= 0; i--)
      if (groups[group] >> i & 1) {
        term->strides[i] = (gint64)stride;
        stride *= (gsize)sizes->dims[i];
        shape.dims[group] = qs_shape_count(&QS_SHAPE(shape.dims[group], sizes->dims[i]));
      }
  return (term->operand = qs_op_add_scratch(op, op->out[0]->dtype, shape)) != NULL;
}

/* @result gets @a times @b (nullable), summed over the indices that it lacks. */
static gboolean
add_loop(QsOp *op, const Term *result, const Term *a, const Term *b)
{
  Einsum *einsum = op->state;
  Action *action = &einsum->actions[einsum->n_actions++];
  const Term *terms[] = {result, a, b};
  guint indices = result->indices | a->indices | (b ? b->indices : 0);
  QsShape shape = einsum->sizes;

  for (int i = 0; i < shape.rank; i++)
    if (!(indices >> i & 1))
      shape.dims[i] = 1;
  if (!qs_shape_is_static(&shape))
    return qs_op_too_large(op);
  qs_loop_init(&action->loop, &shape,
               (QsOperand *[]){result->operand, a->operand, b ? b->operand : NULL, NULL});
  for (guint k = 0; k < G_N_ELEMENTS(terms) && terms[k]; k++)
    memcpy(action->loop.strides[k], terms[k]->strides, sizeof terms[k]->strides);
  if (!b && indices == result->indices)
    return qs_copy_finish(&action->loop, op);
  action->sum = result->operand;
  return qs_loop_finish(&action->loop, op);
}

/* Replaces @a with its product with @b, which has those of their indices that are @needed. */
static gboolean
multiply(QsOp *op, Term *a, const Term *b, guint needed)
{
  Einsum *einsum = op->state;
  guint batch = a->indices & b->indices & needed, depth = a->indices & b->indices & ~needed;
  guint rows = a->indices & needed & ~batch, columns = b->indices & needed & ~batch;
  Term left, right, first = *a;

  if (!add_term(op, (guint[]){batch, rows, columns}, a))
    return FALSE;
  if (op->out[0]->dtype != QS_DTYPE_F32 || first.operand->count == 0 || b->operand->count == 0)
    return add_loop(op, a, &first, b);
  if (!add_term(op, (guint[]){batch, rows, depth}, &left) || !add_loop(op, &left, &first, NULL) ||
      !add_term(op, (guint[]){batch, depth, columns}, &right) || !add_loop(op, &right, b, NULL))
    return FALSE;

  QsOp *product =
      qs_part_new(op, "MatMul", QS_OPERANDS(left.operand, right.operand), QS_OPERANDS(a->operand));
  einsum->actions[einsum->n_actions++].product = product;
  return qs_part_bind(product);
}

static const char *
find_equation(const QsOp *op)
{
  static const char *const products[2][2] = {{"k,k->", "k,...kn->...n"},
                                             {"...mk,k->...m", "...mk,...kn->...mn"}};

  if (qs_node_is(op->node, "Einsum"))
    return qs_node_get_string(op->node, "equation", "");
  return products[op->in[0]->shape.rank > 1][op->in[1]->shape.rank > 1];
}

static gboolean
bind_einsum(QsOp *op)
{
  Einsum *einsum = qs_op_start(op, "einsum", run_einsum, sizeof *einsum);
  guint count = op->node->inputs->len;
  Term terms[QS_MAX_EINSUM_INPUTS + 1] = {0};
  QsEinsum parsed;

  if (!qs_einsum_parse(find_equation(op), op->node, &parsed))
    return qs_op_invalid(op);
  QsShape shape = qs_einsum_output_shape(&parsed);
  if (!qs_shape_equal(&shape, &op->out[0]->shape))
    return qs_op_invalid(op);
  einsum->sizes = parsed.sizes;
  if (!(einsum->actions = qs_op_alloc(op, 3 * count, sizeof(Action))))
    return FALSE;

  for (guint i = 0; i < count; i++)
    terms[i] = describe(op->in[i], &parsed.inputs[i]);
  terms[count] = describe(op->out[0], &parsed.output);
  for (guint i = 1; i < count; i++) {
    guint needed = 0;
    for (guint later = i + 1; later <= count; later++)
      needed |= terms[later].indices;
    if (!multiply(op, &terms[0], &terms[i], needed))
      return FALSE;
  }
  return add_loop(op, &terms[count], &terms[0], NULL);
}

static gboolean
lacks_kernel(const QsNode *node)
{
  const QsValue *a = qs_node_input(node, 0);

  return a && (a->type.dtype == QS_DTYPE_F64 || qs_dtype_is_integer(a->type.dtype));
}

const QsOperator qs_einsum_operators[] = {
    {"Einsum", bind_einsum, "w=* > w=", QS_LAYOUT_STRIDED},
    {"MatMul", bind_einsum, "w w= > w=", QS_LAYOUT_STRIDED, .applies = lacks_kernel},
    {NULL},
};
