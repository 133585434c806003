/* Operators that copy their input, and change the elements that indices pick. */
#include "core/runtime/ops/arithmetic.h"
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/indices.h"

enum {
  BY_ELEMENT,
  BY_TUPLE
};

enum {
  REPLACE = -1
};

typedef struct {
  int kind; /* a QsBinaryKind, or REPLACE */
  gboolean is_unsigned;
  QsElementIndices elements;
  QsTuples tuples;
} Scatter;

static void
update(const QsOp *op, const void *x, void *y, gsize count)
{
  const Scatter *scatter = op->state;
  QsDtype dtype = op->out[0]->dtype;

  if (scatter->kind == REPLACE) {
    memcpy(y, x, count * qs_operand_size(op->out[0]));
    return;
  }
  for (gsize i = 0; i < count; i++)
    if (dtype == QS_DTYPE_S64)
      ((gint64 *)y)[i] = qs_combine_integers(scatter->kind, scatter->is_unsigned, ((gint64 *)y)[i],
                                             ((const gint64 *)x)[i]);
    else
      qs_real_set(
          dtype, y, i,
          qs_combine_reals(scatter->kind, qs_real_get(dtype, y, i), qs_real_get(dtype, x, i)));
}

static void
scatter_row(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  const QsAxisView *axis = &((const Scatter *)op->state)->elements.axis;
  gsize size = qs_operand_size(op->out[0]), position;

  for (gsize i = 0; i < row->count; i++) {
    if (!qs_resolve_index(op, ((const gint64 *)row->data[1])[i], axis->length, &position))
      return;
    update(op, row->data[0] + i * size,
           row->data[2] + (i * (gsize)row->step[2] + position * axis->inner) * size, 1);
  }
}

static void
run_scatter(QsOp *op)
{
  const Scatter *scatter = op->state;
  const QsTuples *tuples = &scatter->tuples;
  gsize size = qs_operand_size(op->out[0]), first;
  char *y = memcpy(op->out[0]->data, op->in[0]->data, op->out[0]->count * size);

  if (op->variant == BY_ELEMENT)
    qs_loop_run(&scatter->elements.loop, op, NULL, scatter_row);
  for (gsize i = 0; i < tuples->count && qs_tuples_locate(tuples, op, i, &first); i++)
    update(op, (const char *)op->in[2]->data + i * tuples->slice * size, y + first * size,
           tuples->slice);
}

static gboolean
bind_scatter(QsOp *op)
{
  static const int kinds[] = {REPLACE, QS_BINARY_ADD, QS_BINARY_MUL, QS_BINARY_MAX, QS_BINARY_MIN};
  Scatter *scatter = qs_op_start(op, "scatter", run_scatter, sizeof *scatter);
  int reduction = qs_op_get_choice(op, "reduction", "none add mul max min");

  if (reduction < 0 || !qs_op_keeps_shape(op))
    return FALSE;
  scatter->kind = kinds[reduction];
  scatter->is_unsigned = qs_op_is_uint64(op, 0);
  return op->variant == BY_ELEMENT
             ? qs_element_indices_bind(&scatter->elements, op, op->in[2], op->out[0])
             : qs_tuples_bind(&scatter->tuples, op, op->in[2]);
}

static gboolean
reduces(const QsNode *node)
{
  return !g_str_equal(qs_node_get_string(node, "reduction", "none"), "none");
}

const QsOperator qs_scatter_operators[] = {
    {"Scatter", bind_scatter, "w i w= > w=", QS_LAYOUT_PLAIN, BY_ELEMENT},
    {"ScatterElements", bind_scatter, "a i a= > a=", QS_LAYOUT_PLAIN, BY_ELEMENT},
    {"ScatterElements", bind_scatter, "w i w= > w=", QS_LAYOUT_PLAIN, BY_ELEMENT, reduces},
    {"ScatterND", bind_scatter, "a i a= > a=", QS_LAYOUT_PLAIN, BY_TUPLE},
    {"ScatterND", bind_scatter, "w i w= > w=", QS_LAYOUT_PLAIN, BY_TUPLE, reduces},
    {NULL},
};
