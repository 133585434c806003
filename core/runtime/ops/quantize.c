/* QuantizeLinear and DequantizeLinear. */
#include "core/runtime/convert.h"
#include "core/runtime/ops/families.h"

#include <math.h>

enum {
  QUANTIZE,
  DEQUANTIZE
};

typedef struct {
  QsQuantization how;
  QsOperand *real, *integers;
  QsOperand *unpacked; /* a byte for each integer, if those are packed */

  /* Element [outer][i][inner] has parameter i, or if blocked [outer][i / block_size][inner]. */
  QsAxisView axis;
  gsize block_size;
  gint32 *zero_points;
  gboolean zero_points_are_current;

  /* For the forms that the kernels lack: a float type, or a division in a narrow one. */
  QsDtype precision;
  QsMinifloatRules rules;
} Quantizer;

/* The elements from @first on that one call can do; sets @how's step. Returns: their parameter */
static gsize
find_run(const Quantizer *q, gsize first, gsize *count, QsQuantization *how)
{
  gsize length = q->axis.length, inner = q->axis.inner;
  gsize within = first % inner, index = first / inner % length, outer = first / inner / length;

  if (!q->block_size) {
    how->step = inner == 1 && length > 1;
    *count = how->step ? length - index : inner - within;
    return index;
  }
  how->step = inner > 1;
  *count = how->step ? inner - within : MIN(q->block_size - index % q->block_size, length - index);
  return (outer * qs_divide_up(length, q->block_size) + index / q->block_size) * inner + within;
}

static float
round_to(QsDtype dtype, float value)
{
  double stored = 0;

  qs_element_set(dtype, &stored, 0, value);
  return (float)qs_element_get(dtype, &stored, 0);
}

static void
convert_element(const QsOp *op, gsize index, gsize parameter)
{
  const Quantizer *q = op->state;
  const QsOperand *zero_points = op->in[2], *stored = q->integers;
  float *real = (float *)q->real->data + index;
  float scale = ((const float *)op->in[1]->data)[parameter];
  float zero_point = zero_points ? (float)qs_element_get(zero_points->dtype, zero_points->data,
                                                         parameter % zero_points->count)
                                 : 0;

  if (op->variant == DEQUANTIZE) {
    *real = ((float)qs_element_get(stored->dtype, stored->data, index) - zero_point) * scale;
    return;
  }
  float ratio =
      round_to(q->precision, round_to(q->precision, *real) / round_to(q->precision, scale));
  if (qs_dtype_is_integer(stored->dtype))
    qs_element_set(stored->dtype, stored->data, index, rintf(ratio) + zero_point);
  else if (qs_dtype_bits(stored->dtype) == 8)
    ((guint8 *)stored->data)[index] =
        qs_minifloat_encode(stored->dtype, ratio + zero_point, q->rules);
  else
    qs_element_set(stored->dtype, stored->data, index, ratio + zero_point);
}

static void
convert_range(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  QsQuantization how;

  for (gsize count; begin < end; begin += count) {
    gsize parameter = find_run(op->state, begin, &count, &how);
    count = MIN(count, end - begin);
    for (gsize i = 0; i < count; i++)
      convert_element(op, begin + i, parameter + i * how.step);
  }
}

static void
run_general(QsOp *op)
{
  const QsOperand *y = op->out[0];

  /* Packed elements are set one by one, which leaves the last byte's spare bits alone. */
  if (qs_dtype_bits(y->dtype) < 8)
    memset(y->data, 0, qs_divide_up(y->count * qs_dtype_bits(y->dtype), 8));
  qs_threads_run(op->threads, y->count, QS_GRAIN, convert_range, op);
}

static void
quantize_range(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  const Quantizer *q = op->state;
  char *integers = (q->unpacked ? q->unpacked : q->integers)->data;
  QsQuantization how = q->how;

  for (gsize count; begin < end; begin += count) {
    gsize parameter = find_run(q, begin, &count, &how);
    float *real = (float *)q->real->data + begin;
    char *whole = integers + begin * qs_number_size(how.type);
    count = MIN(count, end - begin);
    how.scale = (const float *)op->in[1]->data + parameter;
    how.zero_point = q->zero_points + parameter;
    if (op->variant == QUANTIZE)
      op->kernels->quantize(&how, real, whole, count);
    else
      op->kernels->dequantize(&how, whole, real, count);
  }
}

static void
run_quantizer(QsOp *op)
{
  Quantizer *q = op->state;
  const QsOperand *zero_point = op->in[2], *integers = q->integers;

  if (zero_point && !q->zero_points_are_current) {
    for (gsize i = 0; i < op->in[1]->count; i += zero_point->count)
      qs_convert(op->kernels, zero_point->dtype, zero_point->data, QS_DTYPE_S32, q->zero_points + i,
                 zero_point->count);
    q->zero_points_are_current = zero_point->tensor != NULL;
  }
  if (q->unpacked && op->variant == DEQUANTIZE)
    qs_convert(op->kernels, integers->dtype, integers->data, QS_DTYPE_S8, q->unpacked->data,
               integers->count);
  qs_threads_run(op->threads, integers->count, QS_GRAIN, quantize_range, op);
  if (q->unpacked && op->variant == QUANTIZE)
    qs_pack_bytes(q->unpacked->data, integers->dtype, integers->data, integers->count);
}

static gboolean
bind_granularity(Quantizer *q, QsOp *op)
{
  const QsOperand *x = op->in[0], *scale = op->in[1];
  gint64 block_size = qs_node_get_int(op->node, "block_size", 0);

  q->axis = (QsAxisView){1, 1, x->count};
  if (scale->count == 1)
    return TRUE;
  int axis = qs_op_get_axis(op, x, 1);
  if (axis < 0)
    return FALSE;
  q->axis = qs_operand_view_axis(x, axis);
  if (block_size <= 0)
    return scale->count == q->axis.length || qs_op_invalid(op);

  QsShape blocks = x->shape;
  q->block_size = (gsize)block_size;
  blocks.dims[axis] = (gint64)qs_divide_up(q->axis.length, q->block_size);
  return qs_shape_equal(&blocks, &scale->shape) || qs_op_invalid(op);
}

static gboolean
bind_quantizer(QsOp *op)
{
  gboolean quantizes = op->variant == QUANTIZE;
  QsOperand *integers = quantizes ? op->out[0] : op->in[0];
  const QsOperand *zero_point = op->in[2];
  QsDtype dtype = integers->dtype;
  QsDtype precision = qs_dtype_from_code(qs_node_get_int(op->node, "precision", 0));
  gboolean divides_narrowly = precision == QS_DTYPE_F16 || precision == QS_DTYPE_BF16;
  gboolean is_general = qs_dtype_is_minifloat(dtype) || (quantizes && divides_narrowly);
  const char *kernel = quantizes ? "quantize_" : "dequantize_";
  Quantizer *q = is_general ? qs_op_start(op, "convert", run_general, sizeof *q)
                            : qs_op_start(op, kernel, run_quantizer, sizeof *q);

  q->real = quantizes ? op->in[0] : op->out[0];
  q->integers = integers;
  q->precision = divides_narrowly ? precision : QS_DTYPE_F32;
  q->rules.overflows = !qs_node_get_int(op->node, "saturate", 1);
  gboolean is_packed = qs_dtype_bits(dtype) < 8;
  if (!qs_dtype_is_minifloat(dtype) &&
      (!qs_dtype_is_integer(dtype) || (quantizes && qs_dtype_bits(dtype) > 16) ||
       !qs_dtype_to_number_type(is_packed ? QS_DTYPE_S8 : dtype, &q->how.type))) {
    g_autofree char *reason =
        g_strdup_printf(_("there is no kernel for the type %s"), qs_dtype_name(dtype));
    return qs_op_unsupported(op, reason);
  }
  if (!qs_shape_equal(&q->real->shape, &q->integers->shape) ||
      (zero_point && (zero_point->dtype != dtype ||
                      (zero_point->count != op->in[1]->count && zero_point->count != 1))))
    return qs_op_invalid(op);
  if (!bind_granularity(q, op))
    return FALSE;
  if (is_general)
    return TRUE;

  q->how.low = (gint32)qs_dtype_min(dtype);
  q->how.high = (gint32)qs_dtype_max(dtype);
  return (q->zero_points = qs_op_alloc(op, op->in[1]->count, sizeof(gint32))) &&
         (!is_packed || (q->unpacked = qs_op_add_scratch(op, QS_DTYPE_S8, q->real->shape)));
}

const QsOperator qs_quantize_operators[] = {
    {"QuantizeLinear", bind_quantizer, "x x p? > p", QS_LAYOUT_SHARED, QUANTIZE},
    {"DequantizeLinear", bind_quantizer, "p f p? > f", QS_LAYOUT_SHARED, DEQUANTIZE},
    {NULL},
};
