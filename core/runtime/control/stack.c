#include "core/runtime/control/stack.h"

#include "core/runtime/control/body-plan.h"

static gboolean
check_whole_bytes(const QsOp *op, QsDtype dtype)
{
  return qs_dtype_bits(dtype) >= 8 ||
         qs_op_unsupported(op, _("it cuts or stacks a tensor of a type under 8 bits"));
}

QsTensor *
qs_op_cut_slice(const QsOp *op, const QsTensor *tensor, int axis, gsize index)
{
  QsShape shape = qs_shape_without_axis(&tensor->shape, axis);
  QsTensor *slice =
      check_whole_bytes(op, tensor->dtype) ? qs_tensor_new(tensor->dtype, &shape, op->error) : NULL;

  if (!slice || slice->n_bytes == 0)
    return slice;

  gsize n_rows = (gsize)qs_shape_count_range(&shape, 0, axis), row_size = slice->n_bytes / n_rows;
  const guint8 *from = qs_tensor_data(tensor, NULL);
  for (gsize row = 0; row < n_rows; row++)
    memcpy((guint8 *)qs_tensor_edit(slice) + row * row_size,
           from + (row * (gsize)tensor->shape.dims[axis] + index) * row_size, row_size);
  return slice;
}

static void
clear_stack(gpointer stack)
{
  g_free(((QsStack *)stack)->data);
}

GArray *
qs_stack_list_new(guint count)
{
  GArray *stacks = g_array_new(FALSE, TRUE, sizeof(QsStack));

  g_array_set_clear_func(stacks, clear_stack);
  return g_array_set_size(stacks, count);
}

static gboolean
push(const QsOp *op, QsStack *stack, const QsTensor *slice)
{
  if (stack->length == 0) {
    stack->part = (QsType){slice->dtype, slice->shape};
    stack->part_size = slice->n_bytes;
  }
  if (slice->dtype != stack->part.dtype || !qs_shape_equal(&slice->shape, &stack->part.shape))
    return qs_op_fail_run(op, _("an output that it stacks changes its shape between iterations"));

  if (stack->length == stack->capacity) {
    gsize capacity = 2 * stack->capacity + 1, size = capacity * stack->part_size;
    guint8 *data = size <= QS_MAX_TENSOR_BYTES ? g_try_realloc(stack->data, size + 1) : NULL;
    if (!data)
      return qs_op_unsupported(op, _("it needs more memory than there is"));
    stack->data = data;
    stack->capacity = capacity;
  }
  return qs_tensor_read(slice, stack->data + stack->length++ * stack->part_size, op->error);
}

gboolean
qs_stack_list_push(const QsOp *op, GArray *stacks, const GPtrArray *tensors, guint first)
{
  for (guint i = 0; i < stacks->len; i++)
    if (!push(op, &g_array_index(stacks, QsStack, i), g_ptr_array_index(tensors, first + i)))
      return FALSE;
  return TRUE;
}

/* What no iteration has shown is taken to be empty. */
static QsType
guess_part(const QsType *expected)
{
  QsType type = *expected;

  type.shape.rank = MAX(type.shape.rank, 0);
  for (int i = 0; i < type.shape.rank; i++)
    type.shape.dims[i] = MAX(type.shape.dims[i], 0);
  return type;
}

QsTensor *
qs_stack_join(const QsOp *op, const QsStack *stack, gint64 axis, gsize length, gboolean reversed)
{
  QsType part = guess_part(&stack->part);
  QsShape shape = qs_shape_with_axis(&part.shape, axis, (gint64)length);

  if (shape.rank < 0) {
    qs_op_invalid(op);
    return NULL;
  }

  QsTensor *joined =
      check_whole_bytes(op, part.dtype) ? qs_tensor_new(part.dtype, &shape, op->error) : NULL;
  if (!joined || stack->part_size == 0)
    return joined;

  gsize n_rows = (gsize)qs_shape_count_range(&shape, 0, qs_shape_axis(&shape, axis));
  gsize row_size = stack->part_size / n_rows;
  for (gsize i = 0; i < stack->length; i++)
    for (gsize row = 0; row < n_rows; row++)
      memcpy((guint8 *)qs_tensor_edit(joined) +
                 (row * length + (reversed ? stack->length - 1 - i : i)) * row_size,
             stack->data + i * stack->part_size + row * row_size, row_size);
  return joined;
}
