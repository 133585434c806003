/* Operators that pick elements by indices that the run supplies. */
#include "core/runtime/loop.h"
#include "core/runtime/ops/families.h"

/* Returns FALSE, and fails the run, for an index outside the axis. */
static gboolean
resolve_index(QsOp *op, gint64 index, gsize length, gsize *position)
{
  *position = index < 0 ? (gsize)index + length : (gsize)index;
  if (*position >= length)
    op->fault = _("an index is out of range");
  return *position < length;
}

static void
run_gather(QsOp *op)
{
  const QsAxisView *axis = op->state;
  const gint64 *indices = op->in[1]->data;
  gsize n_bytes = axis->inner * qs_operand_size(op->in[0]), position;
  char *y = op->out[0]->data;

  for (gsize outer = 0; outer < axis->outer; outer++)
    for (gsize i = 0; i < op->in[1]->count; i++, y += n_bytes) {
      if (!resolve_index(op, indices[i], axis->length, &position))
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

typedef struct {
  QsLoop loop; /* over the output, the indices, and the data at index 0 of the axis */
  QsAxisView axis;
} Elements;

static void
gather_row(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  const QsAxisView *axis = &((const Elements *)op->state)->axis;
  gsize size = qs_operand_size(op->out[0]), position;

  for (gsize i = 0; i < row->count; i++) {
    if (!resolve_index(op, ((const gint64 *)row->data[1])[i], axis->length, &position))
      return;
    memcpy(row->data[0] + i * size,
           row->data[2] + (i * (gsize)row->step[2] + position * axis->inner) * size, size);
  }
}

static void
run_gather_elements(QsOp *op)
{
  qs_loop_run(&((const Elements *)op->state)->loop, op, NULL, gather_row);
}

static gboolean
bind_gather_elements(QsOp *op)
{
  Elements *elements = qs_op_start(op, "gather", run_gather_elements, sizeof *elements);
  const QsShape *x = &op->in[0]->shape, *y = &op->out[0]->shape;
  int axis = qs_op_get_axis(op, op->in[0], 0);

  if (axis < 0)
    return FALSE;
  if (x->rank != y->rank || !qs_shape_equal(y, &op->in[1]->shape))
    return qs_op_invalid(op);
  for (int i = 0; i < x->rank; i++)
    if (i != axis && y->dims[i] > x->dims[i])
      return qs_op_invalid(op);

  elements->axis = qs_operand_view_axis(op->in[0], axis);
  qs_loop_init(&elements->loop, y, (QsOperand *[]){op->out[0], op->in[1], op->in[0], NULL});
  elements->loop.strides[2][axis] = 0;
  return qs_loop_finish(&elements->loop, op);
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
    {"Trilu", bind_trilu, "a i? > a=", QS_LAYOUT_PLAIN},
    {NULL},
};
