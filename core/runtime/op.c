#include "core/graph/text.h"
#include "core/runtime/plan-private.h"

#include <math.h>

QsDtype
qs_working_type(char kind, QsDtype dtype)
{
  guint bits = qs_dtype_bits(dtype);
  gboolean is_float = qs_dtype_is_float(dtype) && bits >= 8;
  gboolean is_whole = dtype == QS_DTYPE_BOOL || (qs_dtype_is_integer(dtype) && bits >= 8);

  if (dtype == QS_DTYPE_F64 && (kind == 'd' || kind == 'w'))
    return dtype;
  if ((is_float && strchr("fdnwr", kind)) || ((is_float || is_whole) && kind == 'x'))
    return QS_DTYPE_F32;
  if (is_whole && strchr("inw", kind))
    return QS_DTYPE_S64;
  if (kind == 'a' && bits > 0 && bits < 8)
    return qs_dtype_is_float(dtype) ? QS_DTYPE_F32 : QS_DTYPE_S8;
  if (((kind == 'q' || kind == 'r') && qs_dtype_is_8bit(dtype)) ||
      (kind == 'b' && dtype == QS_DTYPE_BOOL) || (kind == 'a' && bits >= 8 && bits <= 64) ||
      (kind == 'p' && bits > 0 && bits <= 64))
    return dtype;
  return QS_DTYPE_UNKNOWN;
}

void
qs_node_set_error(const QsNode *node, GError **error, QsError code, const char *reason)
{
  const QsValue *output = qs_node_output(node, 0);
  const char *id = node->id ? node->id : output ? output->name : "";
  g_autofree char *printable_id = qs_text_printable(id);
  g_autofree char *printable_op = qs_text_printable(node->op);

  qs_set_error(error, code, _("Cannot run node “%s” (%s): %s."), printable_id, printable_op,
               reason);
}

gboolean
qs_op_unsupported(const QsOp *op, const char *reason)
{
  qs_node_set_error(op->node, op->error, QS_ERROR_UNSUPPORTED, reason);
  return FALSE;
}

gboolean
qs_op_too_large(const QsOp *op)
{
  g_autofree char *limit = g_format_size_full(QS_MAX_TENSOR_BYTES, G_FORMAT_SIZE_IEC_UNITS);
  g_autofree char *reason =
      g_strdup_printf(_("one of its tensors is too large; the limit is %s"), limit);

  return qs_op_unsupported(op, reason);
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

void
qs_op_run_rows(QsOp *op, gsize row_length, QsWorkFunc *work)
{
  g_assert(row_length > 0);
  qs_threads_run(op->threads, op->out[0]->count / row_length, qs_divide_up(QS_GRAIN, row_length),
                 work, op);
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

int
qs_op_get_choice(const QsOp *op, const char *name, const char *choices)
{
  const char *value = qs_node_get_string(op->node, name, NULL);
  g_auto(GStrv) words = g_strsplit(choices, " ", -1);

  for (int i = 0; words[i]; i++)
    if (!value || g_str_equal(value, words[i]))
      return i;

  g_autofree char *printable = qs_text_printable(value);
  g_autofree char *reason = g_strdup_printf(_("its %s, “%s”, is unknown"), name, printable);
  qs_node_set_error(op->node, op->error, QS_ERROR_MODEL, reason);
  return -1;
}

gboolean
qs_op_keeps_shape(const QsOp *op)
{
  return qs_shape_equal(&op->in[0]->shape, &op->out[0]->shape) || qs_op_invalid(op);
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

gboolean
qs_op_is_uint64(const QsOp *op, guint slot)
{
  return qs_node_input(op->node, slot)->type.dtype == QS_DTYPE_U64;
}

gsize
qs_operand_count(const QsOperand *operand, int first, int end)
{
  gsize count = 1;

  for (int i = first; i < end; i++)
    count *= (gsize)operand->shape.dims[i];
  return count;
}

gboolean
qs_operand_has_count(const QsOperand *operand, QsShape shape)
{
  return qs_shape_count(&shape) == (gint64)operand->count;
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

void *
qs_plan_new_record(QsPlan *plan, gsize size)
{
  void *record = g_malloc0(size);

  g_ptr_array_add(plan->records, record);
  return record;
}
