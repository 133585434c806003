/* QuantizeLinear, DequantizeLinear and Cast. */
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
  Quantizer *q = qs_op_start(op, quantizes ? "quantize_" : "dequantize_", run_quantizer, sizeof *q);
  const QsOperand *zero_point = op->in[2];

  q->real = quantizes ? op->in[0] : op->out[0];
  q->integers = quantizes ? op->out[0] : op->in[0];
  QsDtype dtype = q->integers->dtype;
  gboolean is_packed = qs_dtype_bits(dtype) < 8;
  if (!qs_dtype_is_integer(dtype) || (quantizes && qs_dtype_bits(dtype) > 16) ||
      !qs_dtype_to_number_type(is_packed ? QS_DTYPE_S8 : dtype, &q->how.type)) {
    g_autofree char *reason =
        g_strdup_printf(_("there is no kernel for the type %s"), qs_dtype_name(dtype));
    return qs_op_unsupported(op, reason);
  }
  if (!qs_shape_equal(&q->real->shape, &q->integers->shape) ||
      (zero_point && (zero_point->dtype != dtype ||
                      (zero_point->count != op->in[1]->count && zero_point->count != 1))))
    return qs_op_invalid(op);

  q->how.low = (gint32)qs_dtype_min(dtype);
  q->how.high = (gint32)qs_dtype_max(dtype);
  return bind_granularity(q, op) &&
         (q->zero_points = qs_op_alloc(op, op->in[1]->count, sizeof(gint32))) &&
         (!is_packed || (q->unpacked = qs_op_add_scratch(op, QS_DTYPE_S8, q->real->shape)));
}

static void
run_dynamic_quantize(QsOp *op)
{
  const QsOperand *x = op->in[0];
  float range[2] = {0, 0};

  op->kernels->range(x->data, x->count, range);
  float scale = range[0] == range[1] ? 1 : (range[1] - range[0]) / G_MAXUINT8;
  gint32 zero_point = (gint32)rintf(fminf(fmaxf(-range[0] / scale, 0), G_MAXUINT8));
  QsQuantization how = {QS_NUMBER_U8, &scale, &zero_point, .high = G_MAXUINT8};

  op->kernels->quantize(&how, x->data, op->out[0]->data, x->count);
  if (op->out[1])
    *(float *)op->out[1]->data = scale;
  if (op->out[2])
    *(guint8 *)op->out[2]->data = (guint8)zero_point;
}

static gboolean
bind_dynamic_quantize(QsOp *op)
{
  qs_op_start(op, "dynamic_quantize_", run_dynamic_quantize, 0);
  return (qs_shape_equal(&op->in[0]->shape, &op->out[0]->shape) &&
          (!op->out[1] || op->out[1]->count == 1) && (!op->out[2] || op->out[2]->count == 1)) ||
         qs_op_invalid(op);
}

static void
cast_range(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  const QsOperand *x = op->in[0], *y = op->out[0];

  qs_convert(op->kernels, x->dtype, (const char *)x->data + begin * qs_dtype_bits(x->dtype) / 8,
             y->dtype, (char *)y->data + begin * qs_operand_size(y), end - begin);
}

static void
run_cast(QsOp *op)
{
  qs_threads_run(op->threads, op->out[0]->count, QS_GRAIN, cast_range, op);
}

static gboolean
bind_cast(QsOp *op)
{
  const QsOperand *x = op->in[0], *y = op->out[0];

  if (x->dtype == y->dtype)
    return qs_op_alias(op);
  if (!qs_can_convert(x->dtype, y->dtype)) {
    g_autofree char *reason = g_strdup_printf(_("there is no conversion from %s to %s"),
                                              qs_dtype_name(x->dtype), qs_dtype_name(y->dtype));
    return qs_op_unsupported(op, reason);
  }
  qs_op_start(op, "cast_", run_cast, 0);
  return qs_shape_equal(&x->shape, &y->shape) || qs_op_invalid(op);
}

const QsOperator qs_quantize_operators[] = {
    {"QuantizeLinear", bind_quantizer, "f f p? > p", QS_LAYOUT_SHARED, QUANTIZE},
    {"DequantizeLinear", bind_quantizer, "p f p? > f", QS_LAYOUT_SHARED, DEQUANTIZE},
    {"DynamicQuantizeLinear", bind_dynamic_quantize, "f > q f? q?", QS_LAYOUT_SHARED},
    {"Cast", bind_cast, "p > p", QS_LAYOUT_SHARED},
    {"CastLike", bind_cast, "p - > p", QS_LAYOUT_SHARED},
    {NULL},
};
