#include "core/graph/qdq.h"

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

gboolean
qs_node_is_qdq(const QsNode *node)
{
  return qs_node_is_q(node) || qs_node_is_dq(node);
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
  if (!qs_node_is_qdq(node))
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
qs_node_rounds_plainly(const QsNode *node)
{
  QsDtype precision = qs_dtype_from_code(qs_node_get_int(node, "precision", 0));

  return precision != QS_DTYPE_F16 && precision != QS_DTYPE_BF16 &&
         (qs_node_get_int(node, "saturate", 1) ||
          qs_dtype_is_integer(qs_node_quantized_dtype(node)));
}

gboolean
qs_node_get_encoding(const QsNode *node, QsEncoding *encoding)
{
  QsQuantParams params;

  if (!qs_node_get_quant_params(node, &params) || params.axis >= 0 ||
      params.scale->dtype != QS_DTYPE_F32 || !qs_dtype_is_integer(params.dtype) ||
      !qs_node_rounds_plainly(node))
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

gboolean
qs_node_passes_integers(const QsNode *node)
{
  if (!qs_node_is(node, "Cast") && !qs_node_is(node, "Identity"))
    return FALSE;

  const QsValue *input = qs_node_input(node, 0);
  const QsValue *output = qs_node_output(node, 0);
  return input && output && qs_node_is_q(input->producer) &&
         input->type.dtype == output->type.dtype;
}

QsValue *
qs_value_skip_qdq(QsValue *value)
{
  const QsNode *node = value->producer;

  /* The bound is for a cycle of Q and DQ nodes. */
  for (guint n = 0; node && n <= node->graph->nodes->len; n++) {
    if (!qs_node_is_qdq(node) && !qs_node_passes_integers(node))
      break;
    value = qs_node_input(node, 0);
    node = value->producer;
  }
  return value;
}

gboolean
qs_value_is_weight(QsValue *value)
{
  return qs_value_data(qs_value_skip_qdq(value)) != NULL;
}
