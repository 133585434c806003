/* Operators that compute nothing: they rename memory, or give numbers known beforehand. */
#include "core/runtime/convert.h"
#include "core/runtime/loop.h"
#include "core/runtime/ops/families.h"

/* @tensor: (transfer full) (nullable) */
static gboolean
set_constant(QsOp *op, QsTensor *tensor)
{
  QsOperand *y = op->out[0];

  op->kernel = "constant";
  y->tensor = tensor;
  return (tensor && tensor->dtype == y->dtype && tensor->count == y->count) || qs_op_invalid(op);
}

static gboolean
bind_constant(QsOp *op)
{
  QsTensor *tensor = qs_value_data(qs_node_output(op->node, 0));

  if (!tensor)
    return qs_op_unsupported(op, _("its value is not a dense tensor of numbers"));
  return set_constant(op, qs_tensor_ref(tensor));
}

static gboolean
bind_shape(QsOp *op)
{
  const QsShape *shape = &qs_node_input(op->node, 0)->type.shape;
  gint64 start = qs_node_get_int(op->node, "start", 0);

  start = start < 0 ? MAX(start + shape->rank, 0) : MIN(start, shape->rank);
  if (!qs_shape_is_static(shape) || start + (gint64)op->out[0]->count > shape->rank)
    return qs_op_invalid(op);
  return set_constant(op, qs_tensor_new_ints(shape->dims + start, op->out[0]->count));
}

static gboolean
bind_size(QsOp *op)
{
  gint64 count = qs_shape_count(&qs_node_input(op->node, 0)->type.shape);

  return set_constant(op, count < 0 ? NULL : qs_tensor_new_ints(&count, 1));
}

static void
run_fill(QsOp *op)
{
  const QsOperand *y = op->out[0];

  qs_copy_elements(qs_operand_size(y), op->state, 0, y->data, 1, y->count);
}

static gboolean
bind_constant_of_shape(QsOp *op)
{
  void *element = qs_op_start(op, "fill", run_fill, sizeof(gint64));
  const QsAttr *value = qs_node_attr(op->node, "value");

  if (!value || !value->tensor)
    return TRUE;
  if (value->tensor->count != 1 || !qs_can_convert(value->tensor->dtype, op->out[0]->dtype))
    return qs_op_invalid(op);
  const void *data = qs_tensor_data(value->tensor, op->error);
  if (data)
    qs_convert(op->kernels, value->tensor->dtype, data, op->out[0]->dtype, element, 1);
  return data != NULL;
}

static void
run_range(QsOp *op)
{
  const void *start = op->in[0]->data, *delta = op->in[2]->data;
  const QsOperand *y = op->out[0];

  for (gsize i = 0; i < y->count; i++)
    if (y->dtype == QS_DTYPE_F32)
      ((float *)y->data)[i] = *(const float *)start + (float)i * *(const float *)delta;
    else if (y->dtype == QS_DTYPE_F64)
      ((double *)y->data)[i] = *(const double *)start + (double)i * *(const double *)delta;
    else
      ((guint64 *)y->data)[i] = *(const guint64 *)start + i * *(const guint64 *)delta;
}

static gboolean
bind_range(QsOp *op)
{
  qs_op_start(op, "range", run_range, 0);
  return (op->in[0]->count == 1 && op->in[2]->count == 1) || qs_op_invalid(op);
}

static void
run_eye(QsOp *op)
{
  const QsOperand *y = op->out[0];
  gint64 n_rows = y->shape.dims[0], n_columns = y->shape.dims[1];
  gint64 diagonal = CLAMP(qs_node_get_int(op->node, "k", 0), -n_rows, n_columns);

  memset(y->data, 0, y->count * qs_operand_size(y));
  for (gint64 row = MAX(-diagonal, 0); row < MIN(n_rows, n_columns - diagonal); row++)
    qs_element_set(y->dtype, y->data, (gsize)(row * n_columns + row + diagonal), 1);
}

static gboolean
bind_eye(QsOp *op)
{
  qs_op_start(op, "fill", run_eye, 0);
  return op->out[0]->shape.rank == 2 || qs_op_invalid(op);
}

static void
run_dropout(QsOp *op)
{
  const QsOperand *mask = op->out[1];

  qs_copy_elements(qs_operand_size(mask), op->state, 0, mask->data, 1, mask->count);
}

static gboolean
bind_dropout(QsOp *op)
{
  const QsValue *training = qs_node_input(op->node, 2);
  const QsTensor *flag = qs_value_data(training);

  if (flag && !qs_tensor_data(flag, op->error))
    return FALSE;
  if (training && (!flag || flag->count != 1 || qs_tensor_get(flag, 0) != 0))
    return qs_op_unsupported(op, _("it may be in training mode"));
  if (op->out[1]) {
    /* Before opset 10 the mask has the data's type. */
    if (!qs_can_convert(QS_DTYPE_U8, op->out[1]->dtype))
      return qs_op_invalid(op);
    qs_convert(op->kernels, QS_DTYPE_U8, &(guint8){1}, op->out[1]->dtype,
               qs_op_start(op, "fill", run_dropout, sizeof(gint64)), 1);
  }
  return qs_op_alias(op);
}

const QsOperator qs_shape_operators[] = {
    {"Constant", bind_constant, "> p", QS_LAYOUT_PLAIN},
    {"ConstantOfShape", bind_constant_of_shape, "- > a", QS_LAYOUT_PLAIN},
    {"Dropout", bind_dropout, "a _? -? > a= a?", QS_LAYOUT_SHARED},
    {"EyeLike", bind_eye, "_ > a", QS_LAYOUT_PLAIN},
    {"Flatten", qs_op_alias, "p > p=", QS_LAYOUT_PLAIN},
    {"Identity", qs_op_alias, "p > p=", QS_LAYOUT_SHARED},
    {"Range", bind_range, "w! - w=! > w=", QS_LAYOUT_PLAIN},
    {"Reshape", qs_op_alias, "p -? > p=", QS_LAYOUT_PLAIN},
    {"Shape", bind_shape, "_ > a", QS_LAYOUT_PLAIN},
    {"Size", bind_size, "_ > a", QS_LAYOUT_PLAIN},
    {"Squeeze", qs_op_alias, "p -? > p=", QS_LAYOUT_PLAIN},
    {"Unsqueeze", qs_op_alias, "p -? > p=", QS_LAYOUT_PLAIN},
    {NULL},
};
