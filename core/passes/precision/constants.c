#include "core/passes/precision/constants.h"

#include <float.h>
#include <glib/gi18n-lib.h>
#include <math.h>

/* Half of int32, which leaves the other half to the sum of products. */
#define MAX_INTEGER_BIAS 0x1p30
#define MAX_WEIGHT 127.0f

static float
usable_scale(double scale)
{
  return scale >= FLT_MIN && scale <= FLT_MAX ? (float)scale : 1;
}

QsEncoding
qs_encoding_for_range(float min, float max, QsDtype dtype)
{
  double low = CLAMP(min, -FLT_MAX, 0);
  double high = CLAMP(max, 0, FLT_MAX);
  double qmin = (double)qs_dtype_min(dtype);
  double qmax = (double)qs_dtype_max(dtype);
  float scale = usable_scale((high - low) / (qmax - qmin));

  return (QsEncoding){scale, (gint32)CLAMP(rint(qmin - low / scale), qmin, qmax)};
}

static QsTensor *
load_real_weight(QsValue *value, GError **error)
{
  g_autoptr(QsTensor) real = qs_value_dup_real_weight(value);

  if (!real) {
    g_set_error(error, QS_ERROR, QS_ERROR_UNSUPPORTED,
                _("The constant “%s” is stored in a form that cannot be converted"), value->name);
    return NULL;
  }
  return qs_tensor_dup_loaded(real, error);
}

gboolean
qs_measure_constant(QsValue *value, float *min, float *max, GError **error)
{
  g_autoptr(QsTensor) real = load_real_weight(value, error);

  if (!real)
    return FALSE;

  const float *numbers = qs_tensor_data(real, NULL);
  *min = *max = 0;
  for (gsize i = 0; i < real->count; i++) {
    *min = numbers[i] < *min ? numbers[i] : *min;
    *max = numbers[i] > *max ? numbers[i] : *max;
  }
  return TRUE;
}

/* Replaces input @slot with its quantized form. Takes @scale and @zero_point over. */
static void
replace_with_integers(QsNode *node, guint slot, QsTensor *scale, QsTensor *zero_point, int axis)
{
  QsGraph *graph = node->graph;
  QsValue *old = qs_node_input(node, slot);
  g_autoptr(QsTensor) real = qs_value_dup_real_weight(old);
  QsValue *integers = qs_add_twin(graph, old, "_quantized");
  QsValue *result = qs_add_twin(graph, old, "_dequantized");
  QsValue *inputs[] = {old, qs_graph_add_constant(graph, old->name, "_scale", scale),
                       qs_graph_add_constant(graph, old->name, "_zero_point", zero_point), NULL};
  QsNode *q = qs_add_op(node, "QuantizeLinear", inputs, integers);

  if (axis >= 0) {
    qs_node_set_attr(q, qs_attr_new_int("axis", axis));
    qs_node_infer(q, NULL);
  }
  qs_add_conversion_like(q, node, "DequantizeLinear", integers, result);
  qs_value_set_initializer(integers, qs_node_convert_constant(q, real));
  qs_node_remove(q);
  qs_replace_input(node, slot, result);
}

gboolean
qs_quantize_constant(QsNode *node, guint slot, QsDtype dtype, GError **error)
{
  float min, max;

  if (!qs_measure_constant(qs_node_input(node, slot), &min, &max, error))
    return FALSE;

  QsEncoding encoding = qs_encoding_for_range(min, max, dtype);
  replace_with_integers(node, slot, qs_tensor_new_scalar(QS_DTYPE_F32, encoding.scale),
                        qs_tensor_new_scalar(dtype, encoding.zero_point), -1);
  return TRUE;
}

/* Weights as [outer, channels, inner]. A channel's products are summed in the order: outer, then
 * kernel position, then the rest of inner. */
typedef struct {
  gsize outer;
  gsize channels;
  gsize inner;
  gsize positions;
  gsize rows; /* of each matrix in outer, which is summed on its own */
} WeightLayout;

static WeightLayout
lay_out_weights(const QsNode *layer, const QsShape *shape)
{
  int axis = qs_output_channel_axis(layer);

  if (axis < 0)
    return (WeightLayout){(gsize)qs_shape_count(shape), 1, 1, 1, (gsize)qs_shape_count(shape)};
  return (WeightLayout){
      (gsize)qs_shape_count_range(shape, 0, axis),
      (gsize)shape->dims[axis],
      (gsize)qs_shape_count_range(shape, axis + 1, shape->rank),
      qs_node_is(layer, "Conv") ? (gsize)qs_shape_count_range(shape, 2, shape->rank) : 1,
      axis > 0 ? (gsize)shape->dims[axis - 1] : 1,
  };
}

/* For each channel, the largest weight or, with @limit_pairs, sum of two that are added first. */
static void
find_peaks(const float *weights, const WeightLayout *layout, gboolean limit_pairs, float *peaks)
{
  g_autofree float *previous = g_new0(float, layout->channels);
  gsize depth = layout->inner / layout->positions;

  for (gsize outer = 0; outer < layout->outer; outer++) {
    for (gsize channel = 0; channel < layout->channels; channel++, weights += layout->inner) {
      gsize index = outer % layout->rows * layout->inner;
      for (gsize position = 0; position < layout->positions; position++) {
        for (gsize i = 0; i < depth; i++, index++) {
          float weight = weights[i * layout->positions + position];
          float pair = limit_pairs && index % 2 == 1 ? fabsf(weight + previous[channel]) : 0;
          float peak = MAX(pair, fabsf(weight));
          peaks[channel] = peak > peaks[channel] ? peak : peaks[channel];
          previous[channel] = weight;
        }
      }
    }
  }
}

static gsize
count_output_channels(const QsNode *layer)
{
  const QsShape *shape = &qs_node_input(layer, 1)->type.shape;
  int axis = qs_output_channel_axis(layer);

  return axis < 0 ? 1 : (gsize)MAX(shape->dims[axis], 0);
}

static gboolean
has_bias_by_channel(const QsNode *layer)
{
  QsValue *bias = qs_node_input(layer, 2);

  return bias && qs_value_is_weight(bias) && bias->type.shape.rank == 1 &&
         bias->type.shape.dims[0] == (gint64)count_output_channels(layer);
}

static gboolean
make_room_for_bias(const QsNode *layer, float *peaks, GError **error)
{
  QsEncoding input;

  if (!has_bias_by_channel(layer) ||
      !qs_node_get_encoding(qs_value_dq(qs_node_input(layer, 0)), &input))
    return TRUE;

  g_autoptr(QsTensor) bias = load_real_weight(qs_node_input(layer, 2), error);
  for (gsize i = 0; bias && i < bias->count; i++) {
    double least = fabs(qs_tensor_get(bias, i)) / (input.scale * MAX_INTEGER_BIAS) * MAX_WEIGHT;
    peaks[i] = fmaxf(peaks[i], (float)least);
  }
  return bias != NULL;
}

gboolean
qs_quantize_weights(QsNode *layer, gboolean limit_pairs, GError **error)
{
  g_autoptr(QsTensor) real = load_real_weight(qs_node_input(layer, 1), error);

  if (!real || real->count == 0)
    return real != NULL;

  WeightLayout layout = lay_out_weights(layer, &real->shape);
  g_autofree float *peaks = g_new0(float, layout.channels);
  gboolean is_depthwise = qs_node_is(layer, "Conv") && layout.inner == layout.positions &&
                          qs_node_get_int(layer, "group", 1) == (gint64)layout.channels;
  find_peaks(qs_tensor_data(real, NULL), &layout, limit_pairs && !is_depthwise, peaks);
  if (!make_room_for_bias(layer, peaks, error))
    return FALSE;

  /* Runtimes take a scale for each column only from a plain matrix. */
  gboolean by_channel = qs_node_opset(layer) >= 13 && layout.channels > 1 &&
                        (real->shape.rank == 2 || qs_node_has_flag(layer, QS_OP_CONVOLVES));
  QsShape shape = by_channel ? QS_SHAPE((gint64)layout.channels) : QS_SHAPE_SCALAR;
  QsTensor *scales = qs_tensor_new_from_data(QS_DTYPE_F32, &shape, NULL);
  for (gsize i = 0; !by_channel && i < layout.channels; i++)
    peaks[0] = fmaxf(peaks[0], peaks[i]);
  for (gsize i = 0; i < scales->count; i++)
    qs_tensor_set(scales, i, usable_scale(peaks[i] / MAX_WEIGHT));
  replace_with_integers(layer, 1, scales, qs_tensor_new_from_data(QS_DTYPE_S8, &shape, NULL),
                        by_channel ? qs_output_channel_axis(layer) : -1);
  return TRUE;
}

/* The scale of a layer's products, one or one for each channel. Returns: (nullable) (transfer full)
 */
static QsTensor *
make_bias_scales(const QsNode *layer)
{
  QsQuantParams weights;
  QsEncoding input;

  if (!has_bias_by_channel(layer) ||
      !qs_node_get_encoding(qs_value_dq(qs_node_input(layer, 0)), &input) ||
      !qs_node_get_quant_params(qs_value_dq(qs_node_input(layer, 1)), &weights) ||
      weights.block_size > 0 ||
      (weights.axis >= 0 && weights.axis != qs_output_channel_axis(layer)))
    return NULL;

  const QsShape *shape = &qs_node_input(layer, 2)->type.shape;
  QsTensor *scales =
      qs_tensor_new_from_data(QS_DTYPE_F32, weights.axis < 0 ? &QS_SHAPE_SCALAR : shape, NULL);
  for (gsize i = 0; i < scales->count; i++)
    qs_tensor_set(scales, i, usable_scale(input.scale * (float)qs_tensor_get(weights.scale, i)));
  return scales;
}

static QsTensor *
round_bias(const QsTensor *real, const QsTensor *scales)
{
  QsTensor *integers = qs_tensor_new_from_data(QS_DTYPE_S32, &real->shape, NULL);

  for (gsize i = 0; i < real->count; i++)
    qs_tensor_set(integers, i,
                  (float)qs_tensor_get(real, i) / (float)qs_tensor_get(scales, i % scales->count));
  return integers;
}

double
qs_measure_bias_rounding(const QsNode *layer)
{
  g_autoptr(QsTensor) scales = make_bias_scales(layer);
  g_autoptr(QsTensor) real = scales ? load_real_weight(qs_node_input(layer, 2), NULL) : NULL;
  double signal = 0, noise = 0;

  if (!real)
    return NAN;

  g_autoptr(QsTensor) integers = round_bias(real, scales);
  for (gsize i = 0; i < real->count; i++) {
    float rounded =
        (float)qs_tensor_get(integers, i) * (float)qs_tensor_get(scales, i % scales->count);
    signal += pow(qs_tensor_get(real, i), 2);
    noise += pow(qs_tensor_get(real, i) - rounded, 2);
  }
  return noise == 0 ? INFINITY : 10 * log10(signal / noise);
}

gboolean
qs_quantize_bias(QsNode *layer, GError **error)
{
  QsGraph *graph = layer->graph;
  QsValue *old = qs_node_input(layer, 2);
  g_autoptr(QsTensor) scales = make_bias_scales(layer);
  g_autoptr(QsTensor) real = scales ? load_real_weight(old, error) : NULL;

  if (!real)
    return scales == NULL;

  QsValue *result = qs_add_twin(graph, old, "_dequantized");
  QsValue *inputs[] = {qs_add_twin(graph, old, "_quantized"),
                       qs_graph_add_constant(graph, old->name, "_scale", qs_tensor_ref(scales)),
                       NULL};
  qs_value_set_initializer(inputs[0], round_bias(real, scales));

  QsNode *dq = qs_add_op(layer, "DequantizeLinear", inputs, result);
  if (scales->shape.rank > 0)
    qs_node_set_attr(dq, qs_attr_new_int("axis", 0));
  qs_node_infer(dq, NULL);
  qs_replace_input(layer, 2, result);
  return TRUE;
}
