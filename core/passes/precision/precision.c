#include "core/passes/precision/precision-private.h"

#include "core/passes/group.h"
#include "core/passes/repairs/repairs.h"
#include "core/passes/target.h"

/* Exporters leave a Transpose or two between a weight's DQ and its layer. */
#define MAX_MOVES_FROM_DQ 4

QsNode *
qs_following_clamp(const QsNode *node)
{
  const QsValue *output = qs_node_output(node, 0);
  QsNode *next = qs_value_only_consumer(output);

  return (qs_node_is(next, "Relu") || qs_node_is(next, "Clip")) && qs_node_input(next, 0) == output
             ? next
             : NULL;
}

gboolean
qs_passes_numbers_on(const QsNode *node)
{
  return qs_node_has_flag(node, QS_OP_MOVES_DATA | QS_OP_SELECTS_DATA) ||
         qs_resize_moves_data(node);
}

static gboolean
comes_from_dq(const QsValue *value)
{
  for (guint i = 0;
       i < MAX_MOVES_FROM_DQ && value && qs_node_has_flag(value->producer, QS_OP_MOVES_DATA); i++)
    value = qs_node_input(value->producer, 0);
  return qs_value_dq(value) != NULL;
}

static gboolean
reads_quantized_data(const QsNode *node)
{
  gboolean any = FALSE;

  for (guint i = 0; i < node->inputs->len; i++) {
    const QsValue *input = qs_node_input(node, i);
    if (!input || !qs_node_input_has_main_type(node, i))
      continue;
    if (!qs_value_dq(input) && !qs_value_data(input))
      return FALSE;
    any |= qs_value_dq(input) != NULL;
  }
  return any;
}

static gboolean
is_quantized(const QsNode *node)
{
  const QsNode *clamp = qs_following_clamp(node);

  if (qs_node_has_flag(node, QS_OP_CONVOLVES | QS_OP_MULTIPLIES_MATRICES))
    return comes_from_dq(qs_node_input(node, 0)) && comes_from_dq(qs_node_input(node, 1));
  return reads_quantized_data(node) && qs_any_q(qs_node_output(clamp ? clamp : node, 0));
}

/* A clamp or BatchNormalization between a quantized operator and its Q belongs to that operator. */
static gboolean
ends_quantized_group(const QsNode *node)
{
  const QsNode *before = qs_node_input(node, 0) ? qs_node_input(node, 0)->producer : NULL;

  if (qs_node_is(node, "BatchNormalization"))
    return qs_node_is(before, "Conv") && qs_value_only_consumer(qs_node_output(before, 0)) &&
           is_quantized(before);
  return before && before->info && qs_following_clamp(before) == node &&
         qs_any_q(qs_node_output(node, 0)) && !qs_node_has_flag(before, QS_OP_CONVERTS) &&
         is_quantized(before);
}

QsPrecision
qs_node_apparent_precision(const QsNode *node)
{
  if (qs_node_has_flag(node, QS_OP_INTEGER))
    return QS_PRECISION_INT8;
  if (!qs_node_takes_precision(node))
    return QS_PRECISION_KEEP;
  if (is_quantized(node) || ends_quantized_group(node))
    return QS_PRECISION_INT8;
  return qs_node_output(node, 0)->type.dtype == QS_DTYPE_F16 ? QS_PRECISION_FP16
                                                             : QS_PRECISION_FP32;
}

QsDecision
qs_tuning_decision(const QsTuning *tuning, const QsNode *node)
{
  if (!node || node->handle >= tuning->source->nodes->len)
    return (QsDecision){QS_PRECISION_KEEP, QS_PRECISION_KEEP};
  return tuning->decisions[node->handle];
}

QsPrecision
qs_tuning_precision(const QsTuning *tuning, const QsNode *node)
{
  QsDecision decision = qs_tuning_decision(tuning, node);

  return decision.wanted != QS_PRECISION_KEEP ? decision.wanted : decision.in_file;
}

const QsRange *
qs_tuning_range(const QsTuning *tuning, const QsValue *value)
{
  const QsValue *origin = qs_graph_value(tuning->source, value->origin);

  return origin && tuning->calibration ? qs_calibration_find(tuning->calibration, origin->name)
                                       : NULL;
}

static gboolean
sits_between_dq_and_q(const QsNode *node)
{
  const QsNode *clamp = qs_following_clamp(node);

  if (qs_node_has_flag(node, QS_OP_CONVOLVES | QS_OP_MULTIPLIES_MATRICES))
    return is_quantized(node) || (qs_value_dq(qs_node_input(node, 0)) &&
                                  qs_any_q(qs_node_output(clamp ? clamp : node, 0)));
  return qs_integer_form(node) && is_quantized(node);
}

/* From opset 21, ONNX Runtime copies an int8 pair across data movement in a form that it then
 * fails to load. */
static gboolean
would_break_loading(const QsNode *node)
{
  const QsNode *dq = qs_value_dq(qs_node_input(node, 0));

  return dq && qs_passes_numbers_on(node) && qs_node_quantized_dtype(dq) == QS_DTYPE_S8 &&
         qs_node_opset(node) >= 21;
}

/* A float node between quantized neighbours looks like a quantized one, and optimizers treat it
 * so. A Sum of one term in front of it changes no number, and no optimizer looks through it. */
static void
shield_float_nodes(const QsTuning *tuning)
{
  QS_FOR_EACH_NODE (node, tuning->tuned->graph) {
    QsPrecision precision = qs_tuning_precision(tuning, node);
    if (!node->info || (precision != QS_PRECISION_FP32 && precision != QS_PRECISION_FP16) ||
        !(sits_between_dq_and_q(node) ||
          (would_break_loading(node) && tuning->tuned->chosen[node->handle])))
      continue;
    if (qs_tuning_decision(tuning, node).wanted == QS_PRECISION_KEEP &&
        sits_between_dq_and_q(qs_graph_node(tuning->source, node->handle)))
      continue;

    guint slot = 0;
    while (slot < node->inputs->len && !qs_value_dq(qs_node_input(node, slot)))
      slot++;
    QsValue *input = qs_node_input(node, slot);
    if (!input)
      continue;
    QsValue *shielded = qs_add_twin(node->graph, input, "_float");
    qs_add_op(node, "Sum", (QsValue *[]){input, NULL}, shielded);
    qs_node_set_input(node, slot, shielded);
  }
}

static gboolean
apply_decisions(QsTuning *tuning, GError **error)
{
  gboolean (*const steps[])(QsTuning *, GError **) = {qs_tuning_unquantize, qs_tuning_retype,
                                                      qs_tuning_quantize};
  QsGraph *graph = tuning->tuned->graph;

  for (guint i = 0; i < G_N_ELEMENTS(steps); i++) {
    qs_graph_sort(graph);
    if (!qs_job_check(tuning->job, error) || !steps[i](tuning, error))
      return FALSE;
  }
  qs_graph_sort(graph);
  shield_float_nodes(tuning);
  qs_graph_sort(graph);
  g_ptr_array_unref(qs_graph_infer(graph));
  return TRUE;
}

QsTuned *
qs_apply_config(const QsGraph *source, const QsConfig *config, const QsCalibration *calibration,
                const QsJob *job, GError **error)
{
  g_autofree QsDecision *decisions = g_new0(QsDecision, source->nodes->len + 1);
  QsTargetChoice target;

  if (!qs_config_check(config, source, error) || !qs_target_parse(config->target, &target, error))
    return NULL;

  g_autoptr(QsTuned) tuned = g_new0(QsTuned, 1);
  tuned->graph = qs_graph_copy(source);
  tuned->precisions = g_new0(QsPrecision, source->nodes->len + 1);
  tuned->chosen = g_new0(gboolean, source->nodes->len + 1);
  tuned->findings = g_ptr_array_new_with_free_func((GDestroyNotify)qs_finding_free);

  QsTuning tuning = {source, config, calibration, target.target->saturates, tuned, decisions, job};
  if (qs_graph_hide_invalid_nodes(tuned->graph) && !qs_tuning_decide(&tuning, error))
    return NULL;
  for (QsHandle i = 0; i < source->nodes->len; i++) {
    tuned->precisions[i] = qs_tuning_precision(&tuning, qs_graph_node(source, i));
    tuned->chosen[i] = decisions[i].wanted != QS_PRECISION_KEEP;
    tuned->differs |= tuned->chosen[i];
  }
  if (tuned->differs && !apply_decisions(&tuning, error))
    return NULL;
  tuned->differs |= config->repairs->len > 0;
  if (!qs_apply_repairs(source, tuned->graph, config, error))
    return NULL;
  qs_graph_reveal_nodes(tuned->graph);
  return g_steal_pointer(&tuned);
}

void
qs_tuned_free(QsTuned *tuned)
{
  qs_graph_free(tuned->graph);
  g_free(tuned->precisions);
  g_free(tuned->chosen);
  g_ptr_array_unref(tuned->findings);
  g_free(tuned);
}
