/* Operators that pick elements by indices that the run supplies. */
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/indices.h"

static void
run_gather(QsOp *op)
{
  const QsAxisView *axis = op->state;
  const gint64 *indices = op->in[1]->data;
  gsize n_bytes = axis->inner * qs_operand_size(op->in[0]), position;
  char *y = op->out[0]->data;

  for (gsize outer = 0; outer < axis->outer; outer++)
    for (gsize i = 0; i < op->in[1]->count; i++, y += n_bytes) {
      if (!qs_resolve_index(op, indices[i], axis->length, &position))
        return;
      memcpy(y, (const char *)op->in[0]->data + (outer * axis->length + position) * n_bytes,
             n_bytes);
    }
}

static gboolean
bind_gather(QsOp *op)
{
  QsAxisView *view = qs_op_start(op, "gather", run_gather, sizeof *view);
  int axis = qs_op_get_axis(op, op->in[0], 0);

  if (axis < 0)
    return FALSE;
  *view = qs_operand_view_axis(op->in[0], axis);
  QsShape result = QS_SHAPE((gint64)view->outer, (gint64)op->in[1]->count, (gint64)view->inner);
  return qs_shape_count(&result) == (gint64)op->out[0]->count || qs_op_invalid(op);
}

static void
gather_row(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  const QsAxisView *axis = &((const QsElementIndices *)op->state)->axis;
  gsize size = qs_operand_size(op->out[0]), position;

  for (gsize i = 0; i < row->count; i++) {
    if (!qs_resolve_index(op, ((const gint64 *)row->data[1])[i], axis->length, &position))
      return;
    memcpy(row->data[0] + i * size,
           row->data[2] + (i * (gsize)row->step[2] + position * axis->inner) * size, size);
  }
}

static void
run_gather_elements(QsOp *op)
{
  qs_loop_run(&((const QsElementIndices *)op->state)->loop, op, NULL, gather_row);
}

static gboolean
bind_gather_elements(QsOp *op)
{
  QsElementIndices *indices = qs_op_start(op, "gather", run_gather_elements, sizeof *indices);

  return qs_element_indices_bind(indices, op, op->out[0], op->in[0]);
}

static void
run_gather_tuples(QsOp *op)
{
  const QsTuples *tuples = op->state;
  gsize size = qs_operand_size(op->out[0]), first;

  for (gsize i = 0; i < tuples->count && qs_tuples_locate(tuples, op, i, &first); i++)
    memcpy((char *)op->out[0]->data + i * tuples->slice * size,
           (const char *)op->in[0]->data + first * size, tuples->slice * size);
}

static gboolean
bind_gather_tuples(QsOp *op)
{
  return qs_tuples_bind(qs_op_start(op, "gather", run_gather_tuples, sizeof(QsTuples)), op,
                        op->out[0]);
}

/* An index outside the axis leaves all its elements off. */
static void
run_one_hot(QsOp *op)
{
  const QsAxisView *axis = op->state;
  const QsOperand *indices = op->in[0], *y = op->out[0];
  const char *values = op->in[2]->data;
  gsize size = qs_operand_size(y);
  gboolean counts_from_end = qs_node_opset(op->node) >= 11;

  qs_copy_elements(size, values, 0, y->data, 1, y->count);
  for (gsize row = 0; row < indices->count; row++) {
    gint64 index = qs_element_get_int(indices->dtype, indices->data, row);
    gsize position = (gsize)index + (index < 0 && counts_from_end ? axis->length : 0);
    if (position < axis->length)
      memcpy((char *)y->data + (qs_axis_row_start(axis, row) + position * axis->inner) * size,
             values + size, size);
  }
}

static gboolean
bind_one_hot(QsOp *op)
{
  QsAxisView *view = qs_op_start(op, "one_hot", run_one_hot, sizeof *view);
  int axis = qs_op_get_axis(op, op->out[0], -1);

  if (axis < 0)
    return FALSE;
  *view = qs_operand_view_axis(op->out[0], axis);
  return (view->outer * view->inner == op->in[0]->count && op->in[2]->count == 2 &&
          op->in[2]->dtype == op->out[0]->dtype) ||
         qs_op_invalid(op);
}

static void
run_trilu(QsOp *op)
{
  const QsOperand *x = op->in[0];
  gint64 n_rows = x->shape.dims[x->shape.rank - 2], n_columns = x->shape.dims[x->shape.rank - 1];
  gint64 diagonal = op->in[1] ? *(const gint64 *)op->in[1]->data : 0;
  gboolean keeps_upper = qs_node_get_int(op->node, "upper", 1) != 0;
  gsize size = qs_operand_size(x);
  char *y = memcpy(op->out[0]->data, x->data, x->count * size);

  diagonal = CLAMP(diagonal, -n_rows - 1, n_columns);
  for (gint64 row = 0; row < (gint64)x->count / n_columns; row++, y += (gsize)n_columns * size) {
    gint64 border = CLAMP(row % n_rows + diagonal + !keeps_upper, 0, n_columns);
    if (keeps_upper)
      memset(y, 0, (gsize)border * size);
    else
      memset(y + (gsize)border * size, 0, (gsize)(n_columns - border) * size);
  }
}

static gboolean
bind_trilu(QsOp *op)
{
  qs_op_start(op, "trilu", run_trilu, 0);
  return (op->in[0]->shape.rank >= 2 && qs_shape_equal(&op->in[0]->shape, &op->out[0]->shape) &&
          (!op->in[1] || op->in[1]->count == 1)) ||
         qs_op_invalid(op);
}

const QsOperator qs_gather_operators[] = {
    {"Gather", bind_gather, "a i > a=", QS_LAYOUT_PLAIN},
    {"GatherElements", bind_gather_elements, "a i > a=", QS_LAYOUT_PLAIN},
    {"GatherND", bind_gather_tuples, "a i > a=", QS_LAYOUT_PLAIN},
    {"OneHot", bind_one_hot, "w - a > a", QS_LAYOUT_PLAIN},
    {"Trilu", bind_trilu, "a i? > a=", QS_LAYOUT_PLAIN},
    {NULL},
};
