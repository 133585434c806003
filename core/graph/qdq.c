#include "core/graph/qdq.h"

#include <math.h>

static gboolean
is_complete(const QsNode *node, const char *op)
{
  return qs_node_is(node, op) && qs_node_input(node, 0) && qs_node_input(node, 1) &&
         qs_node_output(node, 0);
}

gboolean
qs_node_is_q(const QsNode *node)
{
  return is_complete(node, "QuantizeLinear");
}

gboolean
qs_node_is_dq(const QsNode *node)
{
  return is_complete(node, "DequantizeLinear");
}

QsDtype
qs_node_quantized_dtype(const QsNode *node)
{
  return (qs_node_is_q(node) ? qs_node_output(node, 0) : qs_node_input(node, 0))->type.dtype;
}

static gboolean
blocks_fit(const QsShape *data, const QsQuantParams *params)
{
  QsShape expected = *data;
  gint64 size = data->dims[params->axis];

  expected.dims[params->axis] = size <= 0 ? size : (size - 1) / params->block_size + 1;
  return qs_shape_compatible(&expected, &params->scale->shape);
}

static QsTensor *
load_data(const QsValue *value)
{
  QsTensor *tensor = qs_value_data(value);

  return tensor && qs_tensor_data(tensor, NULL) ? tensor : NULL;
}

gboolean
qs_node_get_quant_params(const QsNode *node, QsQuantParams *params)
{
  if (!qs_node_is_q(node) && !qs_node_is_dq(node))
    return FALSE;

  const QsShape *data = &qs_node_input(node, 0)->type.shape;
  *params = (QsQuantParams){
      .dtype = qs_node_quantized_dtype(node),
      .scale = load_data(qs_node_input(node, 1)),
      .zero_point = load_data(qs_node_input(node, 2)),
      .axis = -1,
  };
  if (!params->scale || (qs_node_input(node, 2) && !params->zero_point))
    return FALSE;
  if (params->zero_point && params->zero_point->count != params->scale->count)
    return FALSE;
  if (params->scale->count == 1)
    return TRUE;

  params->axis = qs_shape_axis(data, qs_node_get_int(node, "axis", 1));
  params->block_size = MAX(qs_node_get_int(node, "block_size", 0), 0);
  if (params->axis < 0)
    return FALSE;
  if (params->block_size > 0)
    return blocks_fit(data, params);
  return data->dims[params->axis] < 0 || data->dims[params->axis] == (gint64)params->scale->count;
}

gboolean
qs_node_get_encoding(const QsNode *node, QsEncoding *encoding)
{
  QsQuantParams params;

  if (!qs_node_get_quant_params(node, &params) || params.axis >= 0 ||
      params.scale->dtype != QS_DTYPE_F32 || !qs_dtype_is_integer(params.dtype))
    return FALSE;
  encoding->scale = (float)qs_tensor_get(params.scale, 0);
  encoding->zero_point = params.zero_point ? (gint32)qs_tensor_get_int(params.zero_point, 0) : 0;
  return TRUE;
}

QsNode *
qs_value_dq(const QsValue *value)
{
  return value && qs_node_is_dq(value->producer) ? value->producer : NULL;
}

QsValue *
qs_value_skip_qdq(QsValue *value)
{
  /* The bound is for a cycle of Q and DQ nodes. */
  for (guint n = 0; qs_node_is_q(value->producer) || qs_node_is_dq(value->producer); n++) {
    if (n > value->producer->graph->nodes->len)
      break;
    value = qs_node_input(value->producer, 0);
  }
  return value;
}

gboolean
qs_value_is_weight(QsValue *value)
{
  return qs_value_data(qs_value_skip_qdq(value)) != NULL;
}

typedef struct {
  QsTensor *data;
  QsQuantParams params; /* with references of its own */
  gboolean quantizes;
} Conversion;

static void
free_conversion(gpointer data)
{
  Conversion *conversion = data;

  qs_tensor_unref(conversion->data);
  qs_tensor_unref(conversion->params.scale);
  qs_tensor_unref(conversion->params.zero_point);
  g_free(conversion);
}

/* Converts @count elements from @first on, which all have parameter @index. */
static void
convert_run(const Conversion *conversion, const QsTensor *source, gsize first, gsize count,
            gsize index, void *result)
{
  const QsQuantParams *params = &conversion->params;
  const void *data = qs_tensor_data(source, NULL);
  float scale = (float)qs_tensor_get(params->scale, index);
  gint64 zero = params->zero_point ? qs_tensor_get_int(params->zero_point, index) : 0;

  for (gsize i = first; i < first + count; i++) {
    if (conversion->quantizes)
      qs_element_set(params->dtype, result, i,
                     rintf((float)qs_element_get(source->dtype, data, i) / scale) + (double)zero);
    else
      ((float *)result)[i] = (float)(qs_element_get_int(source->dtype, data, i) - zero) * scale;
  }
}

static gboolean
load_conversion(const QsTensor *tensor, void *data, gpointer user_data, GError **error)
{
  const Conversion *conversion = user_data;
  const QsQuantParams *params = &conversion->params;
  const QsShape *shape = &tensor->shape;
  g_autoptr(QsTensor) source = qs_tensor_dup_loaded(conversion->data, error);

  if (!source)
    return FALSE;
  if (params->axis < 0) {
    convert_run(conversion, source, 0, tensor->count, 0, data);
    return TRUE;
  }

  gsize inner = (gsize)qs_shape_count_range(shape, params->axis + 1, shape->rank);
  gsize size = (gsize)shape->dims[params->axis];
  for (gsize row = 0; row * inner < tensor->count; row++) {
    if (params->block_size == 0) {
      convert_run(conversion, source, row * inner, inner, row % size, data);
      continue;
    }
    gsize block = row / size * (gsize)params->scale->shape.dims[params->axis] +
                  row % size / (gsize)params->block_size;
    for (gsize i = 0; i < inner; i++)
      convert_run(conversion, source, row * inner + i, 1, block * inner + i, data);
  }
  return TRUE;
}

QsTensor *
qs_node_convert_constant(const QsNode *node, QsTensor *data)
{
  Conversion conversion = {.data = data, .quantizes = qs_node_is_q(node)};
  QsQuantParams *params = &conversion.params;

  if (!qs_node_get_quant_params(node, params) || !qs_dtype_is_integer(params->dtype) ||
      qs_dtype_bits(params->dtype) > 32 || isnan(qs_tensor_get(params->scale, 0)) ||
      (params->zero_point && params->zero_point->dtype != params->dtype) ||
      (conversion.quantizes && qs_dtype_bits(params->dtype) < 8))
    return NULL;

  qs_tensor_ref(data);
  qs_tensor_ref(params->scale);
  if (params->zero_point)
    qs_tensor_ref(params->zero_point);
  return qs_tensor_new_lazy(conversion.quantizes ? params->dtype : QS_DTYPE_F32, &data->shape,
                            load_conversion, g_memdup2(&conversion, sizeof conversion),
                            free_conversion, NULL);
}

QsTensor *
qs_value_dup_real_weight(QsValue *value)
{
  const QsNode *dq = qs_value_dq(value);

  if (!dq) {
    QsTensor *data = qs_value_data(value);
    return data && qs_dtype_is_float(data->dtype) ? qs_tensor_convert(data, QS_DTYPE_F32, NULL)
                                                  : NULL;
  }

  const QsValue *integers = qs_node_input(dq, 0);
  if (qs_value_data(integers))
    return qs_node_convert_constant(dq, qs_value_data(integers));

  const QsNode *q = integers->producer;
  if (!qs_node_is_q(q) || !qs_value_data(qs_node_input(q, 0)))
    return NULL;
  g_autoptr(QsTensor) quantized = qs_node_convert_constant(q, qs_value_data(qs_node_input(q, 0)));
  return quantized ? qs_node_convert_constant(dq, quantized) : NULL;
}
