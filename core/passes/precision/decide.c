/* Which precision each node gets. A name is always obeyed; a rule or the default gives way where
 * it would break the model, and says so. */
#include "core/passes/precision/precision-private.h"

#include "core/passes/common/common.h"
#include "core/passes/group.h"
#include "core/passes/precision/constants.h"

#include <glib/gi18n-lib.h>

/* A range that reaches far below zero and hardly above it is an attention mask's, and 256 steps
 * over it leave nothing else. */
static gboolean
looks_like_mask(float min, float max)
{
  return min <= -50 && -min > 8 * max;
}

static gboolean
is_activation(QsValue *value)
{
  return value && qs_dtype_is_float(value->type.dtype) && !qs_value_is_weight(value);
}

/* Returns: (nullable): an input or output that cannot be quantized well, with the reason */
static const QsValue *
find_unfit_value(const QsTuning *tuning, const QsNode *node, gboolean *is_mask)
{
  for (guint i = 0; i < node->inputs->len + node->outputs->len; i++) {
    gboolean is_input = i < node->inputs->len;
    QsValue *value =
        is_input ? qs_node_input(node, i) : qs_node_output(node, i - node->inputs->len);
    float min = 0, max;

    if (!value || (is_input && !qs_node_input_has_main_type(node, i)))
      continue;
    if (is_activation(value) && tuning->calibration) {
      const QsRange *range = qs_tuning_range(tuning, value);
      *is_mask = range != NULL;
      if (!range || looks_like_mask(range->min, range->max))
        return value;
    } else if (qs_value_data(value) &&
               !qs_node_has_flag(node, QS_OP_CONVOLVES | QS_OP_MULTIPLIES_MATRICES) &&
               qs_measure_constant(value, &min, &max, NULL) && looks_like_mask(min, max)) {
      *is_mask = TRUE;
      return value;
    }
  }
  return NULL;
}

static gboolean
can_be_quantized(const QsTuning *tuning, const QsNode *node, QsChosenBy by)
{
  gboolean is_mask = FALSE;
  const QsValue *unfit = find_unfit_value(tuning, node, &is_mask);

  if (!unfit || (is_mask && by == QS_CHOSEN_BY_NAME))
    return TRUE;

  QsFinding *finding = qs_finding_new(
      "kept-float", by == QS_CHOSEN_BY_NAME ? QS_SEVERITY_WARNING : QS_SEVERITY_NOTE,
      is_mask ? _("Kept in float beside a mask") : _("Kept in float, without a range"));
  if (is_mask)
    finding->message = g_strdup_printf(
        _("This %s is not quantized: “%s” holds huge negative numbers, as an attention mask does, "
          "and 8 bits over that range would erase all the others. Set the node itself to INT8 to "
          "quantize it anyway."),
        node->op, unfit->name);
  else
    finding->message = g_strdup_printf(
        _("This %s is not quantized: calibration gave no range for “%s”, which the model does not "
          "compute in a run."),
        node->op, unfit->name);
  qs_finding_add_node(finding, node->handle);
  g_ptr_array_add(tuning->tuned->findings, finding);
  return FALSE;
}

static const QsNode *
producer_of_data(const QsNode *node)
{
  return qs_node_input(node, 0) ? qs_value_skip_qdq(qs_node_input(node, 0))->producer : NULL;
}

/* The default quantizes what has an integer kernel, and what only hands such integers on. */
static gboolean
int8_pays(const QsTuning *tuning, const QsNode *node)
{
  if (qs_passes_numbers_on(node))
    return qs_tuning_precision(tuning, producer_of_data(node)) == QS_PRECISION_INT8;
  return qs_integer_form(node) && !qs_node_is(node, "Where");
}

/* The node that a clamp or BatchNormalization directly follows. Returns: (nullable) */
static const QsNode *
find_leader(const QsNode *node)
{
  const QsNode *before = qs_node_input(node, 0) ? qs_node_input(node, 0)->producer : NULL;

  if (qs_node_is(node, "BatchNormalization"))
    return qs_node_is(before, "Conv") && qs_value_only_consumer(qs_node_output(before, 0)) ? before
                                                                                           : NULL;
  return before && before->info && qs_following_clamp(before) == node ? before : NULL;
}

/* Unless the user singles it out, such a node goes into and out of INT8 with its leader. */
static gboolean
follow_leader(QsTuning *tuning, const QsNode *node, QsPrecision asked, QsChosenBy by)
{
  QsDecision leader = qs_tuning_decision(tuning, find_leader(node));
  QsDecision *decision = &tuning->decisions[node->handle];
  gboolean singled_out = by != QS_CHOSEN_BY_DEFAULT && asked != QS_PRECISION_KEEP;

  if (leader.wanted == QS_PRECISION_KEEP || (singled_out && asked != leader.wanted))
    return FALSE;
  if (leader.wanted != QS_PRECISION_INT8 && decision->in_file != QS_PRECISION_INT8)
    return FALSE;
  if (leader.wanted == QS_PRECISION_INT8 && qs_node_is(node, "BatchNormalization") &&
      !qs_fold_batch_norm(qs_graph_node(node->graph, find_leader(node)->handle), FALSE))
    return FALSE;
  decision->wanted = leader.wanted;
  return TRUE;
}

static void
decide(QsTuning *tuning, const QsNode *node, gboolean depends_on_data)
{
  QsDecision *decision = &tuning->decisions[node->handle];
  QsChosenBy by;
  QsPrecision asked = qs_config_resolve(tuning->config, node, &by);

  /* Shape arithmetic must stay exact, and work on weights alone is done once, at load. */
  if ((!depends_on_data && by != QS_CHOSEN_BY_NAME) || follow_leader(tuning, node, asked, by))
    return;
  if (asked != QS_PRECISION_INT8)
    decision->wanted = asked;
  else if (decision->in_file != QS_PRECISION_INT8 &&
           (by != QS_CHOSEN_BY_DEFAULT || int8_pays(tuning, node)) &&
           can_be_quantized(tuning, node, by))
    decision->wanted = QS_PRECISION_INT8;
}

gboolean
qs_tuning_decide(QsTuning *tuning, GError **error)
{
  const QsGraph *graph = tuning->tuned->graph;
  g_autofree guint8 *depends = qs_find_data_dependence(graph);

  QS_FOR_EACH_NODE (node, graph)
    if (node->info)
      tuning->decisions[node->handle].in_file = qs_node_apparent_precision(node);

  QS_FOR_EACH_NODE (node, graph) {
    if (!node->info || !qs_node_takes_precision(node))
      continue;
    decide(tuning, node, depends[qs_node_output(node, 0)->handle]);
    if (tuning->decisions[node->handle].wanted == QS_PRECISION_INT8 &&
        qs_graph_opset(graph, QS_DOMAIN_ONNX) < 10) {
      g_set_error(error, QS_ERROR, QS_ERROR_CONFIG,
                  _("INT8 needs QuantizeLinear, which came with opset 10; this model has opset %d. "
                    "Export it with a newer opset"),
                  (int)qs_graph_opset(graph, QS_DOMAIN_ONNX));
      return FALSE;
    }
  }
  return TRUE;
}
