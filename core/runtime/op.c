#include "core/graph/text.h"
#include "core/runtime/plan-private.h"

#include <math.h>

void
qs_node_set_error(const QsNode *node, GError **error, QsError code, const char *reason)
{
  const QsValue *output = qs_node_output(node, 0);
  const char *id = node->id ? node->id : output ? output->name : "";
  g_autofree char *printable_id = qs_text_printable(id);
  g_autofree char *printable_op = qs_text_printable(node->op);

  g_set_error(error, QS_ERROR, code, _("Cannot run node “%s” (%s): %s."), printable_id,
              printable_op, reason);
}

gboolean
qs_op_unsupported(const QsOp *op, const char *reason)
{
  qs_node_set_error(op->node, op->error, QS_ERROR_UNSUPPORTED, reason);
  return FALSE;
}

gboolean
qs_op_invalid(const QsOp *op)
{
  qs_node_set_error(op->node, op->error, QS_ERROR_MODEL,
                    _("its attributes, and the types and shapes of its tensors, do not agree"));
  return FALSE;
}

void *
qs_op_start(QsOp *op, const char *kernel, void (*run)(QsOp *op), gsize state_size)
{
  g_autofree char *name =
      g_strconcat(kernel, g_str_has_suffix(kernel, "_") ? op->kernels->name : "", NULL);

  op->kernel = g_intern_string(name);
  op->run = run;
  op->state = qs_plan_new_record(op->plan, state_size);
  return op->state;
}

gboolean
qs_op_get_encoding(QsOp *op, guint slot, QsDtype dtype, QsEncoding *encoding)
{
  double numbers[2] = {0};

  for (guint i = 0; i < 2; i++) {
    const QsValue *value = qs_node_input(op->node, slot + i);
    const QsTensor *tensor = qs_value_data(value);
    if (!value && i == 1)
      break;
    if (!tensor || tensor->count != 1)
      return qs_op_unsupported(op, _("each scale and zero point must be a single constant"));
    if (i == 0 ? !qs_dtype_is_float(tensor->dtype) : tensor->dtype != dtype)
      return qs_op_invalid(op);
    if (!qs_tensor_data(tensor, op->error))
      return FALSE;
    numbers[i] = qs_tensor_get(tensor, 0);
  }
  *encoding = (QsEncoding){(float)numbers[0], (gint32)numbers[1]};
  return TRUE;
}

int
qs_op_get_axis(const QsOp *op, const QsOperand *operand, gint64 fallback)
{
  int axis = qs_shape_axis(&operand->shape, qs_node_get_int(op->node, "axis", fallback));

  if (axis < 0)
    qs_op_invalid(op);
  return axis;
}

QsRounding
qs_op_get_rounding(const QsOp *op, QsDtype dtype, QsEncoding encoding)
{
  QsRounding rounding = {encoding.zero_point, (gint32)qs_dtype_min(dtype),
                         (gint32)qs_dtype_max(dtype)};
  float first = qs_node_get_float(op->node, "clamp_min", -INFINITY) / encoding.scale;
  float last = qs_node_get_float(op->node, "clamp_max", INFINITY) / encoding.scale;

  if (isnan(first) || isnan(last))
    return rounding;
  /* A negative scale swaps the bounds. */
  float low = rintf(MIN(first, last)) + (float)encoding.zero_point;
  float high = rintf(MAX(first, last)) + (float)encoding.zero_point;
  return (QsRounding){encoding.zero_point, (gint32)CLAMP(low, rounding.low, rounding.high),
                      (gint32)CLAMP(high, rounding.low, rounding.high)};
}

gsize
qs_operand_count(const QsOperand *operand, int first, int end)
{
  gsize count = 1;

  for (int i = first; i < end; i++)
    count *= (gsize)operand->shape.dims[i];
  return count;
}

void
qs_operand_strides(const QsOperand *operand, gint64 strides[QS_MAX_RANK])
{
  const QsShape *shape = &operand->shape;
  gsize stride = 1;

  if (operand->channels_last) {
    strides[1] = 1;
    stride = (gsize)shape->dims[1];
  }
  for (int i = shape->rank - 1; i >= 0; i--)
    if (i != 1 || !operand->channels_last) {
      strides[i] = (gint64)stride;
      stride *= (gsize)shape->dims[i];
    }
}

QsAxisView
qs_operand_view_axis(const QsOperand *operand, int axis)
{
  int rank = operand->shape.rank;
  QsAxisView view = {qs_operand_count(operand, 0, axis), (gsize)operand->shape.dims[axis],
                     qs_operand_count(operand, axis + 1, rank)};

  if (operand->channels_last && axis == 1)
    return (QsAxisView){view.outer * view.inner, view.length, 1};
  if (operand->channels_last && axis > 1) {
    view.outer /= (gsize)operand->shape.dims[1];
    view.inner *= (gsize)operand->shape.dims[1];
  }
  return view;
}

gboolean
qs_shape_has_two_layouts(const QsShape *shape)
{
  return shape->rank > 2 && shape->dims[0] > 0 && shape->dims[1] > 1 &&
         qs_shape_count_range(shape, 2, shape->rank) > 1;
}
