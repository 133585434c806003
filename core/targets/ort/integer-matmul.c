/* Dynamic quantization: MatMulInteger takes in its scaling and bias, and then its quantizer. */
#include "core/targets/ort/ort.h"

/* One number, or one for each column, in a shape that broadcasting adds nothing to. */
static gboolean
is_row(const QsValue *value, const QsValue *product)
{
  const QsShape *shape = &value->type.shape, *whole = &product->type.shape;

  if (shape->rank <= 0)
    return shape->rank == 0;
  return qs_shape_count_range(shape, 0, shape->rank - 1) == 1 &&
         (whole->rank < 0 || shape->rank <= whole->rank);
}

static gboolean
is_single(const QsValue *value)
{
  return qs_shape_count(&value->type.shape) == 1;
}

static void
absorb_bias(QsNode *node)
{
  const QsValue *product = qs_node_output(node, 0);
  QsNode *add = qs_only_consumer_if(product, "Add");
  QsValue *bias = add ? qs_other_input(add, product) : NULL;

  if (!bias || !qs_value_constant(bias) || !is_row(bias, product) || is_single(bias))
    return;
  qs_node_set_input(node, 6, bias);
  qs_absorb(node, add);
}

static gboolean
fuse_scaling(QsPassContext *context, QsNode *node)
{
  const QsValue *sums = qs_node_output(node, 0);
  const QsNode *cast = qs_node_is(node, "MatMulInteger") ? qs_only_consumer_if(sums, "Cast") : NULL;
  const QsValue *floats = cast ? qs_node_output(cast, 0) : NULL;
  QsNode *scaling = floats ? qs_only_consumer_if(floats, "Mul") : NULL;
  const QsNode *scales =
      scaling ? qs_private_producer(qs_other_input(scaling, floats), "Mul") : NULL;

  if (!scales || floats->type.dtype != QS_DTYPE_F32)
    return FALSE;

  guint first = !is_single(qs_node_input(scales, 0));
  QsValue *inputs[] = {
      qs_node_input(node, 0),        qs_node_input(node, 1), qs_node_input(scales, first),
      qs_node_input(scales, !first), qs_node_input(node, 2), qs_node_input(node, 3),
  };
  if (!inputs[2] || !inputs[3] || !is_single(inputs[2]) || !is_row(inputs[3], sums))
    return FALSE;
  qs_node_add_origins(node, cast);
  qs_node_add_origins(node, scales);
  qs_node_set_op(node, QS_DOMAIN_MICROSOFT, "MatMulIntegerToFloat");
  qs_node_set_inputs(node, inputs, G_N_ELEMENTS(inputs));
  qs_absorb(node, scaling);
  absorb_bias(node);
  return TRUE;
}

static gboolean
fuse_quantizer(QsPassContext *context, QsNode *node)
{
  /* Of MatMulIntegerToFloat: the input with its scale and zero point. */
  static const guint dynamic_slots[] = {0, 2, 4};
  const QsNode *quantizer =
      qs_node_is(node, "MatMulIntegerToFloat")
          ? qs_private_producer(qs_node_input(node, 0), "DynamicQuantizeLinear")
          : NULL;

  if (!quantizer)
    return FALSE;
  for (guint i = 0; i < G_N_ELEMENTS(dynamic_slots); i++) {
    const QsValue *output = qs_node_output(quantizer, i);
    if (!output || output != qs_node_input(node, dynamic_slots[i]) ||
        !qs_value_only_consumer(output))
      return FALSE;
  }

  QsValue *inputs[] = {qs_node_input(quantizer, 0), qs_node_input(node, 1), qs_node_input(node, 3),
                       qs_node_input(node, 5), qs_node_input(node, 6)};
  qs_node_add_origins(node, quantizer);
  qs_node_set_op(node, QS_DOMAIN_MICROSOFT, "DynamicQuantizeMatMul");
  qs_node_set_inputs(node, inputs, G_N_ELEMENTS(inputs));
  return TRUE;
}

const QsPass qs_ort_integer_matmul = {"MatMulIntegerToFloatFusion", fuse_scaling};
const QsPass qs_ort_dynamic_matmul = {"DynamicQuantizeMatMulFusion", fuse_quantizer};
