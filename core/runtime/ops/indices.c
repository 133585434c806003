#include "core/runtime/ops/indices.h"

gboolean
qs_resolve_index(QsOp *op, gint64 index, gsize length, gsize *position)
{
  *position = index < 0 ? (gsize)index + length : (gsize)index;
  if (*position >= length)
    op->fault = _("an index is out of range");
  return *position < length;
}

gboolean
qs_element_indices_bind(QsElementIndices *indices, QsOp *op, QsOperand *picked, QsOperand *data)
{
  const QsShape *whole = &data->shape, *part = &picked->shape;
  int axis = qs_op_get_axis(op, data, 0);

  if (axis < 0)
    return FALSE;
  if (whole->rank != part->rank || !qs_shape_equal(part, &op->in[1]->shape))
    return qs_op_invalid(op);
  for (int i = 0; i < whole->rank; i++)
    if (i != axis && part->dims[i] > whole->dims[i])
      return qs_op_invalid(op);

  indices->axis = qs_operand_view_axis(data, axis);
  qs_loop_init(&indices->loop, part, (QsOperand *[]){picked, op->in[1], data, NULL});
  indices->loop.strides[2][axis] = 0;
  return qs_loop_finish(&indices->loop, op);
}

gboolean
qs_tuples_bind(QsTuples *tuples, const QsOp *op, const QsOperand *picked)
{
  const QsOperand *data = op->in[0], *indices = op->in[1];
  int last = indices->shape.rank - 1;
  gint64 n_batch_axes = qs_node_get_int(op->node, "batch_dims", 0);

  if (n_batch_axes < 0 || n_batch_axes > last ||
      indices->shape.dims[last] > data->shape.rank - n_batch_axes)
    return qs_op_invalid(op);
  for (int i = 0; i < n_batch_axes; i++)
    if (data->shape.dims[i] != indices->shape.dims[i])
      return qs_op_invalid(op);

  tuples->first_axis = (int)n_batch_axes;
  tuples->length = (int)indices->shape.dims[last];
  tuples->count = qs_operand_count(indices, 0, last);
  tuples->per_batch = qs_operand_count(indices, tuples->first_axis, last);
  tuples->slice = qs_operand_count(data, tuples->first_axis + tuples->length, data->shape.rank);
  return qs_operand_has_count(picked, QS_SHAPE((gint64)tuples->count, (gint64)tuples->slice)) ||
         qs_op_invalid(op);
}

gboolean
qs_tuples_locate(const QsTuples *tuples, QsOp *op, gsize index, gsize *first)
{
  const gint64 *tuple = (const gint64 *)op->in[1]->data + index * (gsize)tuples->length;
  gsize place = index / tuples->per_batch, position;

  for (int i = 0; i < tuples->length; i++) {
    gsize length = (gsize)op->in[0]->shape.dims[tuples->first_axis + i];
    if (!qs_resolve_index(op, tuple[i], length, &position))
      return FALSE;
    place = place * length + position;
  }
  *first = place * tuples->slice;
  return TRUE;
}
