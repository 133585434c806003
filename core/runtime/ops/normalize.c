/* Softmax and the normalizations. */
#include "core/runtime/loop.h"
#include "core/runtime/ops/families.h"

#include <math.h>

static void
run_rows(QsOp *op, gsize row_length, QsWorkFunc *work)
{
  g_assert(row_length > 0);
  qs_threads_run(op->threads, op->out[0]->count / row_length, qs_divide_up(QS_GRAIN, row_length),
                 work, op);
}

static const float *
floats_of(const QsOperand *operand)
{
  return operand ? operand->data : NULL;
}

enum {
  SOFTMAX,
  LOG_SOFTMAX,
  QUANTIZED_SOFTMAX
};

typedef struct {
  QsAxisView axis;
  QsOperand *rows; /* for each worker, a row of floats and a row of bytes */

  /* Quantized: exp() at each distance from the row's maximum, in fixed point so that sums are
   * exact. Bytes order as their numbers do once @flip has toggled their bits. */
  guint32 powers[256];
  guint8 flip;
  QsEncoding y;
} Softmax;

static void
soften_bytes(const QsOp *op, const guint8 *x, guint8 *y, float *real)
{
  const Softmax *softmax = op->state;
  gsize length = softmax->axis.length;
  guint8 max = 0, flip = softmax->flip;
  guint64 sum = 0;

  for (gsize i = 0; i < length; i++)
    max = MAX(max, (guint8)(x[i] ^ flip));
  for (gsize i = 0; i < length; i++) {
    guint32 power = softmax->powers[max - (x[i] ^ flip)];
    sum += power;
    real[i] = (float)(gint32)power;
  }
  gboolean is_signed = op->out[0]->dtype == QS_DTYPE_S8;
  QsQuantization how = {is_signed ? QS_NUMBER_S8 : QS_NUMBER_U8,
                        &(float){(float)sum * softmax->y.scale}, &softmax->y.zero_point,
                        .low = is_signed ? G_MININT8 : 0,
                        .high = is_signed ? G_MAXINT8 : G_MAXUINT8};
  op->kernels->quantize(&how, real, y, length);
}

static void
soften_rows(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  const Softmax *softmax = op->state;
  gsize length = softmax->axis.length, inner = softmax->axis.inner;
  gsize size = qs_operand_size(op->in[0]);
  float *real = (float *)softmax->rows->data + 2 * worker * length;
  void *gathered = real + length;

  for (gsize row = begin; row < end; row++) {
    gsize first = (row / inner * length * inner + row % inner) * size;
    const void *x = (const char *)op->in[0]->data + first;
    void *place = (char *)op->out[0]->data + first, *y = place;
    if (inner > 1) {
      qs_copy_elements(size, x, (gint64)inner, gathered, 1, length);
      x = y = gathered;
    }
    if (op->variant == QUANTIZED_SOFTMAX)
      soften_bytes(op, x, y, real);
    else
      op->kernels->softmax(x, y, length, op->variant == LOG_SOFTMAX);
    if (inner > 1)
      qs_copy_elements(size, gathered, 1, place, (gint64)inner, length);
  }
}

static void
run_softmax(QsOp *op)
{
  run_rows(op, ((const Softmax *)op->state)->axis.length, soften_rows);
}

static gboolean
bind_powers(Softmax *softmax, QsOp *op)
{
  QsEncoding x;

  if (!qs_op_get_encoding(op, 1, op->in[0]->dtype, &x) ||
      !qs_op_get_encoding(op, 3, op->out[0]->dtype, &softmax->y))
    return FALSE;
  if (!isfinite(x.scale))
    return qs_op_invalid(op);
  softmax->flip = (op->in[0]->dtype == QS_DTYPE_S8 ? 0x80 : 0) ^ (x.scale < 0 ? 0xff : 0);
  for (guint i = 0; i < 256; i++)
    softmax->powers[i] = (guint32)lrint(exp(-fabs((double)x.scale) * i) * 0x1p30);
  return TRUE;
}

static gboolean
bind_softmax(QsOp *op)
{
  gboolean is_quantized = op->variant == QUANTIZED_SOFTMAX;
  Softmax *softmax =
      qs_op_start(op, is_quantized ? "qsoftmax_" : "softmax_", run_softmax, sizeof *softmax);
  gint64 opset = is_quantized ? qs_node_get_int(op->node, "opset", 13) : qs_node_opset(op->node);
  int axis = qs_op_get_axis(op, op->in[0], opset < 13 && !is_quantized ? 1 : -1);

  if (axis < 0 || !qs_op_keeps_shape(op))
    return FALSE;
  softmax->axis = qs_operand_view_axis(op->in[0], axis);
  if (opset < 13) {
    softmax->axis.length *= softmax->axis.inner;
    softmax->axis.inner = 1;
  }
  softmax->rows = qs_op_add_scratch(
      op, QS_DTYPE_F32,
      QS_SHAPE((gint64)qs_threads_count(op->threads), 2, (gint64)softmax->axis.length));
  return softmax->rows && (!is_quantized || bind_powers(softmax, op));
}

typedef struct {
  gsize length;
  float epsilon;
  /* A row long. One that the input does not fill is spread out by its loop first. */
  QsOperand *parameters[2];
  QsLoop spreading[2];
  QsOperand *skip, *bias; /* (nullable): added to the input */
} LayerNorm;

static void
normalize_layers(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  const LayerNorm *norm = op->state;
  gsize length = norm->length;

  for (gsize row = begin; row < end; row++) {
    const float *x = floats_of(op->in[0]) + row * length;
    float *y = (float *)op->out[0]->data + row * length;
    if (norm->skip) {
      float *sum = op->out[3] ? (float *)op->out[3]->data + row * length : y;
      const float *skip = floats_of(norm->skip) + row * length % norm->skip->count;
      op->kernels->binary(QS_BINARY_ADD, x, 1, skip, 1, sum, length);
      if (norm->bias)
        op->kernels->binary(QS_BINARY_ADD, sum, 1, norm->bias->data, 1, sum, length);
      x = sum;
    }
    QsMoments moments =
        op->kernels->normalize(x, floats_of(norm->parameters[0]), floats_of(norm->parameters[1]),
                               norm->epsilon, y, length);
    if (op->out[1])
      ((float *)op->out[1]->data)[row] = moments.mean;
    if (op->out[2])
      ((float *)op->out[2]->data)[row] = moments.inverse_deviation;
  }
}

static void
run_layer_norm(QsOp *op)
{
  const LayerNorm *norm = op->state;

  for (guint i = 0; i < 2; i++)
    if (norm->spreading[i].rank)
      qs_copy_run(&norm->spreading[i], op);
  run_rows(op, norm->length, normalize_layers);
}

static gboolean
bind_row_parameter(LayerNorm *norm, QsOp *op, guint index, QsOperand *parameter, int axis)
{
  QsShape row = op->in[0]->shape;

  norm->parameters[index] = parameter;
  if (!parameter)
    return TRUE;
  int n_before = parameter->shape.rank - (row.rank - axis);
  if (qs_operand_count(parameter, 0, n_before) != 1)
    return qs_op_unsupported(op, _("its scale or its bias differs from row to row"));
  if (parameter->count == norm->length)
    return TRUE;
  for (int i = 0; i < axis; i++)
    row.dims[i] = 1;
  norm->parameters[index] = qs_op_add_scratch(op, QS_DTYPE_F32, row);
  return norm->parameters[index] &&
         qs_copy_init(&norm->spreading[index], op, norm->parameters[index], parameter);
}

enum {
  WITHOUT_SKIP,
  WITH_SKIP
};

static gboolean
bind_layer_norm(QsOp *op)
{
  LayerNorm *norm = qs_op_start(op, "layer_norm_", run_layer_norm, sizeof *norm);
  const QsOperand *x = op->in[0];
  gboolean has_skip = op->variant == WITH_SKIP;
  int axis = qs_op_get_axis(op, x, -1);

  if (axis < 0 || !qs_op_keeps_shape(op))
    return FALSE;
  norm->length = qs_operand_count(x, axis, x->shape.rank);
  norm->epsilon = qs_node_get_float(op->node, "epsilon", has_skip ? 1e-12f : 1e-5f);
  norm->skip = has_skip ? op->in[1] : NULL;
  norm->bias = op->in[4];

  gsize n_rows = qs_operand_count(x, 0, axis);
  if (x->count == 0 || (op->out[1] && op->out[1]->count != n_rows) ||
      (op->out[2] && op->out[2]->count != n_rows) ||
      (op->out[3] && op->out[3]->count != x->count) ||
      (norm->bias && norm->bias->count != norm->length) ||
      (norm->skip && (norm->skip->count == 0 || norm->skip->count % norm->length)))
    return qs_op_invalid(op);
  return bind_row_parameter(norm, op, 0, op->in[1 + has_skip], axis) &&
         bind_row_parameter(norm, op, 1, op->in[2 + has_skip], axis);
}

typedef struct {
  QsAxisView channels;
  float epsilon;
  QsOperand *factors; /* a factor for each channel, then an offset for each */
} ChannelNorm;

static void
scale_and_shift(const QsOp *op, const float *x, const float *factor, const float *offset,
                gsize step, float *y, gsize count)
{
  op->kernels->binary(QS_BINARY_MUL, x, 1, factor, step, y, count);
  op->kernels->binary(QS_BINARY_ADD, y, 1, offset, step, y, count);
}

/* A row is a pixel's channels, or a channel's pixels. */
static void
normalize_batch(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  const ChannelNorm *norm = op->state;
  gsize n_channels = norm->channels.length, step = norm->channels.inner == 1;
  gsize length = step ? n_channels : norm->channels.inner;

  for (gsize row = begin; row < end; row++) {
    const float *factor = floats_of(norm->factors) + (step ? 0 : row % n_channels);
    scale_and_shift(op, floats_of(op->in[0]) + row * length, factor, factor + n_channels, step,
                    (float *)op->out[0]->data + row * length, length);
  }
}

static void
run_batch_norm(QsOp *op)
{
  const ChannelNorm *norm = op->state;
  gsize n_channels = norm->channels.length;
  float *factors = norm->factors->data;

  for (gsize c = 0; c < n_channels; c++) {
    factors[c] = floats_of(op->in[1])[c] / sqrtf(floats_of(op->in[4])[c] + norm->epsilon);
    factors[n_channels + c] = floats_of(op->in[2])[c] - floats_of(op->in[3])[c] * factors[c];
  }
  run_rows(op, norm->channels.inner == 1 ? n_channels : norm->channels.inner, normalize_batch);
}

static void
normalize_instances(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  const ChannelNorm *norm = op->state;
  gsize length = norm->channels.inner;

  for (gsize row = begin; row < end; row++) {
    gsize c = row % norm->channels.length;
    float *y = (float *)op->out[0]->data + row * length;
    op->kernels->normalize(floats_of(op->in[0]) + row * length, NULL, NULL, norm->epsilon, y,
                           length);
    scale_and_shift(op, y, floats_of(op->in[1]) + c, floats_of(op->in[2]) + c, 0, y, length);
  }
}

static void
run_instance_norm(QsOp *op)
{
  run_rows(op, ((const ChannelNorm *)op->state)->channels.inner, normalize_instances);
}

enum {
  BATCH,
  INSTANCE
};

static gboolean
bind_channel_norm(QsOp *op)
{
  gboolean is_batch = op->variant == BATCH;
  ChannelNorm *norm = qs_op_start(op, is_batch ? "batch_norm_" : "instance_norm_",
                                  is_batch ? run_batch_norm : run_instance_norm, sizeof *norm);
  const QsOperand *x = op->in[0];

  if (qs_node_get_int(op->node, "training_mode", 0))
    return qs_op_unsupported(op, _("it is in training mode"));
  if (!qs_op_keeps_shape(op))
    return FALSE;
  norm->channels = x->shape.rank < 2 ? (QsAxisView){1, 1, x->count} : qs_operand_view_axis(x, 1);
  norm->epsilon = qs_node_get_float(op->node, "epsilon", 1e-5f);
  for (guint i = 1; i < op->n_in; i++)
    if (op->in[i] && op->in[i]->count != norm->channels.length)
      return qs_op_invalid(op);
  norm->factors = qs_op_add_scratch(op, QS_DTYPE_F32, QS_SHAPE(2, (gint64)norm->channels.length));
  return norm->factors != NULL;
}

const QsOperator qs_normalize_operators[] = {
    {"BatchNormalization", bind_channel_norm, "f f f f f > f", QS_LAYOUT_SHARED, BATCH},
    {"InstanceNormalization", bind_channel_norm, "f f f > f", QS_LAYOUT_PLAIN, INSTANCE},
    {"LayerNormalization", bind_layer_norm, "f f f? > f f? f?", QS_LAYOUT_PLAIN, WITHOUT_SKIP},
    {"LogSoftmax", bind_softmax, "f > f", QS_LAYOUT_PLAIN, LOG_SOFTMAX},
    {"QLinearSoftmax", bind_softmax, "q - -? - -? > q", QS_LAYOUT_PLAIN, QUANTIZED_SOFTMAX},
    {"SkipLayerNormalization", bind_layer_norm, "f f f f? f? > f f? f? f?", QS_LAYOUT_PLAIN,
     WITH_SKIP},
    {"Softmax", bind_softmax, "f > f", QS_LAYOUT_PLAIN, SOFTMAX},
    {NULL},
};
