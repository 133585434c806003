#include "core/passes/common/constants.h"

#include <float.h>
#include <glib/gi18n-lib.h>
#include <math.h>

float
qs_usable_scale(double scale)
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
  float scale = qs_usable_scale((high - low) / (qmax - qmin));

  return (QsEncoding){scale, (gint32)CLAMP(rint(qmin - low / scale), qmin, qmax)};
}

QsTensor *
qs_load_real_weight(QsValue *value, GError **error)
{
  g_autoptr(QsTensor) real = qs_value_dup_real_weight(value);

  if (!real)
    return QS_FAIL_NULL(error, QS_ERROR_UNSUPPORTED,
                        _("The constant “%s” is stored in a form that cannot be converted"),
                        value->name);
  return qs_tensor_dup_loaded(real, error);
}

gboolean
qs_measure_constant(QsValue *value, float *min, float *max, GError **error)
{
  g_autoptr(QsTensor) real = qs_load_real_weight(value, error);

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

void
qs_encode_constant(QsNode *node, guint slot, QsDtype dtype, QsEncoding encoding)
{
  QsTensor *scale = qs_tensor_new_scalar(QS_DTYPE_F32, encoding.scale);
  QsTensor *zero_point = qs_tensor_new_scalar(dtype, encoding.zero_point);
  QsGraph *graph = node->graph;
  QsValue *old = qs_node_input(node, slot);
  g_autoptr(QsTensor) real = qs_value_dup_real_weight(old);
  QsValue *integers = qs_add_twin(graph, old, "_quantized");
  QsValue *result = qs_add_twin(graph, old, "_dequantized");
  QsValue *inputs[] = {old, qs_graph_add_constant(graph, old->name, "_scale", scale),
                       qs_graph_add_constant(graph, old->name, "_zero_point", zero_point), NULL};
  QsNode *q = qs_add_op(node, "QuantizeLinear", inputs, integers);

  qs_add_conversion_like(q, node, "DequantizeLinear", integers, result);
  qs_value_set_initializer(integers, qs_node_convert_constant(q, real));
  qs_node_remove(q);
  qs_replace_input(node, slot, result);
}

/* A MatMul has its bias in the Add behind it. */
static QsUse
find_bias_use(const QsNode *layer)
{
  QsNode *add = qs_following_bias(layer);

  return add ? (QsUse){add, qs_node_input(add, 0) == qs_node_output(layer, 0)}
             : (QsUse){(QsNode *)layer, 2};
}

static QsValue *
find_bias(const QsNode *layer)
{
  QsUse use = find_bias_use(layer);

  return qs_node_input(use.node, use.slot);
}

static gboolean
has_bias_by_channel(const QsNode *layer)
{
  QsValue *bias = find_bias(layer);

  if (!bias || !qs_value_is_weight(bias) || bias->type.shape.rank != 1)
    return FALSE;

  int axis = qs_output_channel_axis(layer);
  return bias->type.shape.dims[0] ==
         (axis < 0 ? 1 : MAX(qs_node_input(layer, 1)->type.shape.dims[axis], 0));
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

  const QsShape *shape = &find_bias(layer)->type.shape;
  QsTensor *scales =
      qs_tensor_new_from_data(QS_DTYPE_F32, weights.axis < 0 ? &QS_SHAPE_SCALAR : shape, NULL);
  for (gsize i = 0; i < scales->count; i++)
    qs_tensor_set(scales, i, qs_usable_scale(input.scale * (float)qs_tensor_get(weights.scale, i)));
  return scales;
}

QsTensor *
qs_round_bias(const QsTensor *real, const QsTensor *scales)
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
  g_autoptr(QsTensor) real = scales ? qs_load_real_weight(find_bias(layer), NULL) : NULL;
  double signal = 0, noise = 0;

  if (!real)
    return NAN;

  g_autoptr(QsTensor) integers = qs_round_bias(real, scales);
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
  QsValue *old = find_bias(layer);
  g_autoptr(QsTensor) scales = make_bias_scales(layer);
  g_autoptr(QsTensor) real = scales ? qs_load_real_weight(old, error) : NULL;

  if (!real)
    return scales == NULL;

  QsValue *result = qs_add_twin(graph, old, "_dequantized");
  QsValue *inputs[] = {qs_add_twin(graph, old, "_quantized"),
                       qs_graph_add_constant(graph, old->name, "_scale", qs_tensor_ref(scales)),
                       NULL};
  qs_value_set_initializer(inputs[0], qs_round_bias(real, scales));

  QsNode *dq = qs_add_op(layer, "DequantizeLinear", inputs, result);
  if (scales->shape.rank > 0)
    qs_node_set_attr(dq, qs_attr_new_int("axis", 0));
  qs_node_infer(dq, NULL);
  QsUse use = find_bias_use(layer);
  qs_replace_input(use.node, use.slot, result);
  return TRUE;
}
