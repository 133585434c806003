/* Fuses every group that an integer kernel computes correctly, whatever its signedness. */
#include "core/targets/builtin/builtin.h"

/* A bias scale this close to that of the products differs by float32 rounding alone. */
#define BIAS_SCALE_TOLERANCE 1e-6

static gboolean
kernel_can_clamp(const QsGroup *group)
{
  QsForm form = group->form->form;
  float low, high;

  if (!qs_node_get_clamp(group->clamp, &low, &high))
    return FALSE;
  return group->has_weights ? form != QS_FORM_MATMUL || group->q : form == QS_FORM_BINARY;
}

/* The Q and DQ stay between the operator and its clamp, which becomes a table. That is exact,
 * because both are monotonic. */
static void
quantize_before_clamp(QsGroup *group)
{
  QsValue *unclamped = qs_node_output(group->node, 0);

  qs_add_pair_like(group->q, group->q, qs_detach_from_producer(unclamped, "_exact"), unclamped);
  qs_group_leave_out_clamp(group);
  group->q = qs_only_q(group->result);
}

/* Where and Concat only copy, so a constant may as well be quantized like their output. */
static void
quantize_copied_constants(const QsGroup *group)
{
  QsForm form = group->form->form;

  if ((form != QS_FORM_WHERE && form != QS_FORM_CONCAT) || !group->q || group->clamp ||
      !qs_has_scalar_params(group->q) || !qs_dtype_is_8bit(qs_node_quantized_dtype(group->q)))
    return;
  for (guint slot = group->first; slot < group->end; slot++) {
    QsValue *input = qs_node_input(group->node, slot);
    if (!qs_value_constant(input))
      continue;
    QsValue *rounded = qs_add_twin(group->node->graph, input, "_rounded");
    qs_add_pair_like(group->q, group->node, input, rounded);
    qs_node_set_input(group->node, slot, rounded);
  }
}

static gboolean
check_attributes(QsGroup *group)
{
  const QsNode *node = group->node;
  gboolean plain =
      qs_node_get_float(node, "alpha", 1) == 1 && qs_node_get_float(node, "beta", 1) == 1;

  if ((qs_node_is(node, "Gemm") && !plain && qs_node_input(node, 2)) ||
      (qs_node_is(node, "AveragePool") && qs_node_is_dilated(node)))
    return qs_group_decline(group, QS_DECLINE_ATTRIBUTES, NULL);
  return TRUE;
}

/* The int32 bias where it can join the sums; else its real numbers, added after them. */
static gboolean
choose_bias(QsGroup *group, QsValue **chosen)
{
  QsValue *bias = group->has_weights ? qs_node_input(group->node, 2) : NULL;

  *chosen = NULL;
  if (!bias)
    return TRUE;

  const QsShape *shape = &bias->type.shape;
  const QsShape *result = &group->result->type.shape;
  gboolean by_channel = shape->rank > 0 && result->rank > 1 &&
                        qs_shape_count(shape) == result->dims[1] &&
                        shape->dims[shape->rank - 1] == result->dims[1];
  if (!qs_value_is_weight(bias) || (group->form->form == QS_FORM_GEMM && !by_channel))
    return qs_group_decline(group, QS_DECLINE_BIAS, bias);
  if (qs_group_has_integer_bias(group, 0, BIAS_SCALE_TOLERANCE)) {
    *chosen = qs_group_integers(group, 2);
    return TRUE;
  }

  QsTensor *real = qs_value_dup_real_weight(bias);
  if (!real)
    return qs_group_decline(group, QS_DECLINE_BIAS, bias);
  *chosen = qs_graph_add_constant(group->node->graph, bias->name, "_real", real);
  return TRUE;
}

static gboolean
check_group(QsGroup *group, QsValue **bias)
{
  /* A layer can always give floats, for a Q that its kernel cannot take over. */
  if (group->has_weights && group->q &&
      (!qs_has_scalar_params(group->q) || !qs_dtype_is_8bit(qs_node_quantized_dtype(group->q))))
    group->q = NULL;

  return qs_group_check_inputs(group) && (group->has_weights || qs_group_check_output(group)) &&
         qs_group_check_widths(group) && qs_group_check_params(group) && check_attributes(group) &&
         choose_bias(group, bias);
}

static gboolean
select_group(QsPassContext *context, QsNode *node)
{
  g_auto(QsGroup) group = {NULL};
  QsValue *bias;

  if (!qs_group_init(&group, node) || !group.form)
    return FALSE;

  guint n_nodes = context->graph->nodes->len;
  quantize_copied_constants(&group);
  if (!check_group(&group, &bias)) {
    qs_group_log(&group, context);
    return context->graph->nodes->len != n_nodes;
  }

  if (group.clamp && !kernel_can_clamp(&group)) {
    if (group.has_weights)
      qs_group_leave_out_clamp(&group);
    else
      quantize_before_clamp(&group);
  }
  qs_group_fuse(&group, bias);
  return TRUE;
}

const QsPass qs_builtin_select = {"select", select_group};
