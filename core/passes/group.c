#include "core/passes/group.h"

#include <math.h>

/* The first row of an operator is its usual form. */
static const QsIntegerForm forms[] = {
    {"Add", QS_FORM_BINARY, "QLinearAdd", QS_DOMAIN_MICROSOFT, 0, 2, QS_NO_SLOT, 6},
    {"AveragePool", QS_FORM_UNARY, "QLinearAveragePool", QS_DOMAIN_MICROSOFT, 0, 1, QS_NO_SLOT, 3},
    {"Concat", QS_FORM_CONCAT, "QLinearConcat", QS_DOMAIN_MICROSOFT, 2, 0, QS_NO_SLOT, 0},
    {"Conv", QS_FORM_CONV, "QLinearConv", QS_DOMAIN_ONNX, 0, 2, 8, 6},
    {"Gemm", QS_FORM_GEMM, "QGemm", QS_DOMAIN_MICROSOFT, 0, 2, 6, 7},
    {"GlobalAveragePool", QS_FORM_UNARY, "QLinearGlobalAveragePool", QS_DOMAIN_MICROSOFT, 0, 1,
     QS_NO_SLOT, 3},
    {"LeakyRelu", QS_FORM_UNARY, "QLinearLeakyRelu", QS_DOMAIN_MICROSOFT, 0, 1, QS_NO_SLOT, 3},
    {"MatMul", QS_FORM_MATMUL, "QLinearMatMul", QS_DOMAIN_ONNX, 0, 2, QS_NO_SLOT, 6},
    {"MatMul", QS_FORM_MATMUL, "MatMulIntegerToFloat", QS_DOMAIN_MICROSOFT, 0, 2, 6, QS_NO_SLOT,
     .by_kind = TRUE},
    {"Mul", QS_FORM_BINARY, "QLinearMul", QS_DOMAIN_MICROSOFT, 0, 2, QS_NO_SLOT, 6},
    {"Sigmoid", QS_FORM_UNARY, "QLinearSigmoid", QS_DOMAIN_MICROSOFT, 0, 1, QS_NO_SLOT, 3},
    {"Softmax", QS_FORM_UNARY, "QLinearSoftmax", QS_DOMAIN_MICROSOFT, 0, 1, QS_NO_SLOT, 3},
    {"Where", QS_FORM_WHERE, "QLinearWhere", QS_DOMAIN_MICROSOFT, 1, 2, QS_NO_SLOT, 7},
};

const QsIntegerForm *
qs_integer_form(const QsNode *node)
{
  for (guint i = 0; i < G_N_ELEMENTS(forms); i++)
    if (qs_node_is(node, forms[i].op))
      return &forms[i];
  return NULL;
}

const QsIntegerForm *
qs_integer_form_named(const char *fused_op)
{
  for (guint i = 0; i < G_N_ELEMENTS(forms); i++)
    if (g_str_equal(fused_op, forms[i].fused_op))
      return &forms[i];
  return NULL;
}

guint
qs_layout_slot(const QsIntegerForm *layout, guint operand, QsPart part)
{
  return layout->by_kind ? part * layout->n_operands + operand
                         : layout->first_operand + 3 * operand + part;
}

static gboolean
reads_a_dq(const QsNode *node)
{
  for (guint i = 0; i < node->inputs->len; i++)
    if (qs_value_dq(qs_node_input(node, i)))
      return TRUE;
  return FALSE;
}

gboolean
qs_group_init(QsGroup *group, QsNode *node)
{
  *group = (QsGroup){.node = node, .result = qs_node_output(node, 0)};
  if (!reads_a_dq(node))
    return FALSE;

  group->form = qs_integer_form(node);
  group->has_weights = qs_node_is_layer(node);
  group->first = group->form && group->form->form == QS_FORM_WHERE;
  group->end = group->first + (group->form ? group->form->n_operands : 1);
  if (group->form && group->form->n_operands == 0)
    group->end = node->inputs->len;
  group->decline.fused_op = group->form ? group->form->fused_op : NULL;
  group->decline.culprits = g_array_new(FALSE, FALSE, sizeof(QsHandle));

  group->clamp = qs_following_clamp(node);
  if (group->clamp)
    group->result = qs_node_output(group->clamp, 0);
  group->q = qs_only_q(group->result);
  return TRUE;
}

void
qs_group_clear(QsGroup *group)
{
  g_clear_pointer(&group->decline.culprits, g_array_unref);
}

void
qs_group_leave_out_clamp(QsGroup *group)
{
  group->clamp = NULL;
  group->result = qs_node_output(group->node, 0);
  group->q = NULL;
}

QsNode *
qs_group_dq(const QsGroup *group, guint slot)
{
  return qs_value_dq(qs_node_input(group->node, slot));
}

QsValue *
qs_group_integers(const QsGroup *group, guint slot)
{
  return qs_node_input(qs_group_dq(group, slot), 0);
}

gboolean
qs_group_decline(QsGroup *group, QsDeclineReason reason, const QsValue *culprit)
{
  group->decline.reason = reason;
  if (culprit)
    g_array_append_vals(group->decline.culprits, &culprit->handle, 1);
  return FALSE;
}

void
qs_group_log(const QsGroup *group, const QsPassContext *context)
{
  qs_decline_log_add(context->log, group->node, &group->decline);
  if (group->clamp)
    qs_decline_log_add(context->log, group->clamp, &group->decline);
}

gboolean
qs_group_check_inputs(QsGroup *group)
{
  for (guint slot = group->first; slot < group->end; slot++) {
    const QsValue *input = qs_node_input(group->node, slot);
    if (!qs_value_dq(input))
      return qs_group_decline(group, QS_DECLINE_FLOAT_INPUT, input);
    if (group->form && input->type.dtype != QS_DTYPE_F32 && input->type.dtype != QS_DTYPE_UNKNOWN)
      return qs_group_decline(group, QS_DECLINE_HALF_SCALES, input);
  }
  return TRUE;
}

gboolean
qs_group_check_output(QsGroup *group)
{
  QsDeclineReason reason =
      qs_any_q(group->result) ? QS_DECLINE_SHARED_OUTPUT : QS_DECLINE_FLOAT_OUTPUT;

  return group->q || qs_group_decline(group, reason, group->result);
}

gboolean
qs_group_check_widths(QsGroup *group)
{
  for (guint slot = group->first; slot < group->end; slot++)
    if (!qs_dtype_is_8bit(qs_group_integers(group, slot)->type.dtype))
      return qs_group_decline(group, QS_DECLINE_WIDTH, qs_group_integers(group, slot));
  if (group->q && !qs_dtype_is_8bit(qs_node_quantized_dtype(group->q)))
    return qs_group_decline(group, QS_DECLINE_WIDTH, qs_node_output(group->q, 0));
  return TRUE;
}

static gboolean
suits_activation(const QsNode *conversion)
{
  QsEncoding encoding;

  return qs_node_get_encoding(conversion, &encoding) && encoding.scale > 0 &&
         isfinite(encoding.scale);
}

static gboolean
suits_weights(const QsGroup *group)
{
  QsQuantParams params;

  return qs_node_get_quant_params(qs_group_dq(group, 1), &params) &&
         params.scale->dtype == QS_DTYPE_F32 && params.block_size == 0 &&
         (params.axis < 0 || params.axis == qs_output_channel_axis(group->node));
}

gboolean
qs_group_check_params(QsGroup *group)
{
  for (guint slot = group->first; slot < group->end; slot++) {
    gboolean is_weights = slot == 1 && group->has_weights;
    if (is_weights ? !suits_weights(group) : !suits_activation(qs_group_dq(group, slot)))
      return qs_group_decline(group, QS_DECLINE_PARAMS, qs_group_integers(group, slot));
  }
  if (group->q && !suits_activation(group->q))
    return qs_group_decline(group, QS_DECLINE_PARAMS, qs_node_output(group->q, 0));
  return TRUE;
}

gboolean
qs_group_has_integer_bias(const QsGroup *group, double absolute, double relative)
{
  QsQuantParams input, weights, bias;

  if (!qs_node_input(group->node, 2))
    return TRUE;
  if (!qs_node_get_quant_params(qs_group_dq(group, 2), &bias) || bias.dtype != QS_DTYPE_S32 ||
      !qs_node_get_quant_params(qs_group_dq(group, 0), &input) || input.scale->count != 1 ||
      !qs_node_get_quant_params(qs_group_dq(group, 1), &weights))
    return FALSE;

  gsize count = MAX(bias.scale->count, weights.scale->count);
  if ((bias.axis >= 0 && bias.scale->count != count) ||
      (weights.axis >= 0 && weights.scale->count != count))
    return FALSE;
  for (gsize i = 0; i < count; i++) {
    gsize index = bias.axis < 0 ? 0 : i;
    double expected =
        qs_tensor_get(input.scale, 0) * qs_tensor_get(weights.scale, weights.axis < 0 ? 0 : i);
    if (!(fabs(qs_tensor_get(bias.scale, index) - expected) <=
          absolute + relative * fabs(expected)) ||
        (bias.zero_point && qs_tensor_get_int(bias.zero_point, index) != 0))
      return FALSE;
  }
  return TRUE;
}
