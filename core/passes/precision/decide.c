/* Which precision each node gets. A name is always obeyed, or is an error; a rule or the default
 * gives way where it would break the model, and says so. */
#include "core/passes/precision/precision-private.h"

#include "core/graph/rule-index.h"
#include "core/passes/common/common.h"
#include "core/passes/opset.h"

#include <glib/gi18n-lib.h>

#define OPSET_FOR_INT8 10
#define OPSET_FOR_DYNAMIC 11
/* ONNX Runtime runs a quantized ReduceMax or ReduceMin on the integers, whatever the opset. */
#define OPSET_FOR_INTEGER_EXTREMES 12

/* A Q can do the work of a clamp whose bounds are known, and leave room for zero. */
static gboolean
q_can_stand_for(const QsNode *clamp)
{
  float low, high;

  return qs_node_get_clamp(clamp, &low, &high) && low <= 0 && high >= 0 && low < high;
}

/* The node that a clamp, a BatchNormalization or the Add of a bias belongs to.
 * Returns: (nullable) */
static QsNode *
find_leader(const QsNode *node)
{
  for (guint slot = 0; slot < MIN(node->inputs->len, 2); slot++) {
    QsNode *before = qs_node_input(node, slot) ? qs_node_input(node, slot)->producer : NULL;
    if (!before || !before->info)
      continue;
    if (qs_following_clamp(before) == node || qs_following_bias(before) == node ||
        (qs_node_is(before, "Conv") && slot == 0 &&
         qs_only_consumer_if(qs_node_output(before, 0), "BatchNormalization") == node))
      return before;
  }
  return NULL;
}

static gboolean
join_int8_leader(QsTuning *tuning, const QsNode *node, QsNode *leader)
{
  if (qs_node_is(node, "BatchNormalization"))
    return qs_fold_batch_norm(leader, FALSE);

  gboolean joins = qs_node_is(node, "Add") ? !tuning->target->keeps_qdq
                                           : q_can_stand_for(node) && !qs_passes_numbers_on(leader);
  tuning->decisions[node->handle].joins_layer = joins;
  return joins;
}

static gboolean
adds_integer_bias(const QsNode *node, const QsNode *leader)
{
  const QsNode *dq =
      qs_node_is(node, "Add") ? qs_value_dq(qs_other_input(node, qs_node_output(leader, 0))) : NULL;

  return dq && qs_node_quantized_dtype(dq) == QS_DTYPE_S32;
}

static gboolean
bears(const QsTuning *tuning, const QsNode *node, QsPrecision precision, QsChosenBy by)
{
  if (precision == QS_PRECISION_FP32 || precision == tuning->decisions[node->handle].in_file)
    return TRUE;
  if (!qs_tuning_check_exactness(tuning, node, precision, by))
    return FALSE;
  if (precision == QS_PRECISION_FP16)
    return qs_tuning_check_fp16(tuning, node, by);
  return precision != QS_PRECISION_INT8 || qs_tuning_check_int8(tuning, node, by);
}

/* With a Cast between them, a BatchNormalization would not fold into its Conv. */
static void
raise_conv_of_norm(QsTuning *tuning, const QsNode *node)
{
  const QsNode *conv = qs_node_is(node, "BatchNormalization") ? find_leader(node) : NULL;
  QsChosenBy by;

  if (qs_tuning_decision(tuning, conv).wanted == QS_PRECISION_FP16 &&
      qs_tuning_asked(tuning, conv, &by) == QS_PRECISION_FP16 && by != QS_CHOSEN_BY_NAME)
    tuning->decisions[conv->handle].wanted = QS_PRECISION_FP32;
}

/* A node that is asked to leave INT8 does so, also where FP16 would break it. */
static void
grant(QsTuning *tuning, const QsNode *node, QsPrecision precision, QsChosenBy by)
{
  QsDecision *decision = &tuning->decisions[node->handle];

  if (bears(tuning, node, precision, by)) {
    decision->wanted = precision;
  } else if (precision == QS_PRECISION_FP16) {
    decision->wanted = QS_PRECISION_FP32;
    raise_conv_of_norm(tuning, node);
  }
}

/* Unless the user singles it out, such a node goes into and out of INT8 with its leader. */
static gboolean
follow_leader(QsTuning *tuning, const QsNode *node, QsPrecision asked, QsChosenBy by)
{
  QsNode *leader = find_leader(node);
  QsPrecision led = qs_tuning_decision(tuning, leader).wanted;
  QsDecision *decision = &tuning->decisions[node->handle];
  gboolean singled_out = by != QS_CHOSEN_BY_DEFAULT && asked != QS_PRECISION_KEEP;

  if (led == QS_PRECISION_KEEP || (singled_out && asked != led))
    return FALSE;
  if (led == QS_PRECISION_INT8
          ? !join_int8_leader(tuning, node, leader)
          : led != QS_PRECISION_DYNAMIC && decision->in_file != QS_PRECISION_INT8 &&
                !adds_integer_bias(node, leader))
    return FALSE;
  if (led == QS_PRECISION_FP16)
    grant(tuning, node, led, singled_out ? by : QS_CHOSEN_BY_DEFAULT);
  else
    decision->wanted = led == QS_PRECISION_DYNAMIC ? QS_PRECISION_FP32 : led;
  return TRUE;
}

static gboolean
is_chosen_outright(const QsNode *node)
{
  return qs_node_is(node, "Conv") ||
         ((qs_node_is(node, "MatMul") || qs_node_is(node, "Gemm")) &&
          (qs_has_weights(node) || qs_value_is_weight(qs_node_input(node, 0))));
}

static gboolean
default_covers(const QsTuning *tuning, const QsNode *node, QsPrecision asked, const guint8 *feeders)
{
  if (asked == QS_PRECISION_DYNAMIC)
    return qs_has_weights(node) && qs_node_has_flag(node, QS_OP_MULTIPLIES_MATRICES);
  return asked != QS_PRECISION_INT8 || is_chosen_outright(node) ||
         qs_tuning_int8_pays(tuning, node, feeders);
}

/* @feeders: (nullable): not yet known while the layers are decided */
static gboolean
decide(QsTuning *tuning, const QsNode *node, const guint8 *depends, const guint8 *feeders,
       GError **error)
{
  QsDecision *decision = &tuning->decisions[node->handle];
  QsChosenBy by;
  QsPrecision asked = qs_tuning_asked(tuning, node, &by);

  if (!depends[qs_node_output(node, 0)->handle] && by != QS_CHOSEN_BY_NAME)
    return by == QS_CHOSEN_BY_DEFAULT || asked == QS_PRECISION_KEEP || asked == decision->in_file ||
           qs_tuning_refuse(tuning, node,
                            _("It computes on shapes or constants alone, which is done once and "
                              "must stay exact."),
                            error);
  if (follow_leader(tuning, node, asked, by) || asked == QS_PRECISION_KEEP ||
      (asked == QS_PRECISION_INT8 && decision->in_file == QS_PRECISION_INT8))
    return TRUE;
  if (by == QS_CHOSEN_BY_DEFAULT && !default_covers(tuning, node, asked, feeders)) {
    if (asked == QS_PRECISION_INT8)
      qs_tuning_note_mask(tuning, node);
    return TRUE;
  }

  const char *obstacle = qs_tuning_find_obstacle(tuning, node, asked);
  if (obstacle && asked != decision->in_file)
    return qs_tuning_refuse(tuning, node, obstacle, error);
  grant(tuning, node, asked, by);
  return TRUE;
}

/* Where the model cannot have the opset of scales by channel, its weights get one scale each. */
static gboolean
raise_opset(const QsTuning *tuning, GError **error)
{
  QsGraph *graph = tuning->tuned->graph;
  gint64 needed = 0, wanted = 0, opset = qs_graph_opset(graph, QS_DOMAIN_ONNX);
  g_autoptr(GError) cause = NULL;

  QS_FOR_EACH_NODE (node, graph) {
    gboolean is_dynamic = qs_tuning_decision(tuning, node).wanted == QS_PRECISION_DYNAMIC;
    if (!qs_tuning_quantizes(tuning, node))
      continue;
    needed = MAX(needed, is_dynamic ? OPSET_FOR_DYNAMIC : OPSET_FOR_INT8);
    if (qs_node_is(node, "ReduceMax") || qs_node_is(node, "ReduceMin"))
      needed = MAX(needed, OPSET_FOR_INTEGER_EXTREMES);
    if (!is_dynamic && qs_has_weights(node) &&
        qs_tuning_options(tuning, node).per_channel != QS_SWITCH_OFF)
      wanted = OPSET_FOR_AXIS;
  }
  if ((opset < wanted && qs_graph_raise_opset(graph, wanted, NULL)) || opset >= needed ||
      qs_graph_raise_opset(graph, needed, &cause))
    return TRUE;
  g_set_error_literal(error, QS_ERROR, QS_ERROR_CONFIG, cause->message);
  g_prefix_error(error, _("INT8 needs opset %d. "), (int)needed);
  return FALSE;
}

static gboolean
is_to_decide(const QsTuning *tuning, const QsNode *node)
{
  return node->info && node->handle < tuning->source->nodes->len && qs_node_takes_precision(node);
}

/* Where INT8 pays depends on the layers. One that is to be FP16 waits for the nodes before it. */
static gboolean
is_decided_first(const QsTuning *tuning, const QsNode *node)
{
  const QsNode *leader = qs_node_is(node, "BatchNormalization") ? find_leader(node) : NULL;

  return (is_chosen_outright(node) || qs_node_is(node, "BatchNormalization")) &&
         qs_tuning_asked(tuning, leader ? leader : node, NULL) != QS_PRECISION_FP16;
}

/* A pattern that sweeps up conversions and integer arithmetic does not mean them. */
static void
note_nodes_without_precision(const QsTuning *tuning, const guint8 *depends)
{
  QS_FOR_EACH_NODE (node, tuning->tuned->graph) {
    const QsValue *output = qs_node_output(node, 0);
    QsChosenBy by;

    if (node->handle >= tuning->source->nodes->len || qs_node_takes_precision(node) ||
        qs_node_is_integer_form(node) || qs_tuning_asked(tuning, node, &by) == QS_PRECISION_KEEP ||
        by != QS_CHOSEN_BY_RULE)
      continue;
    if (qs_rule_index_lists_op(qs_config_index_rules(tuning->config), node->op) ||
        (output && depends[output->handle] && qs_dtype_is_float(output->type.dtype) &&
         !qs_node_has_flag(node, QS_OP_CONVERTS)))
      qs_tuning_refuse(tuning, node, _("It has no float type to choose."), NULL);
  }
}

/* Exporters leave weights behind a Transpose, a Cast or the arithmetic of weight normalization. */
static void
uncover_weights(const QsTuning *tuning, const guint8 *depends)
{
  QS_FOR_EACH_NODE (node, tuning->tuned->graph) {
    QsPrecision asked = qs_node_is_float_layer(node) && is_to_decide(tuning, node)
                            ? qs_tuning_asked(tuning, node, NULL)
                            : QS_PRECISION_KEEP;
    if ((asked != QS_PRECISION_INT8 && asked != QS_PRECISION_DYNAMIC) ||
        asked == tuning->decisions[node->handle].in_file ||
        !depends[qs_node_output(node, 0)->handle])
      continue;

    const QsNode *add = qs_only_consumer_if(qs_node_output(node, 0), "Add");
    const QsValue *constants[] = {qs_node_input(node, 0), qs_node_input(node, 1),
                                  qs_node_input(node, 2),
                                  add ? qs_other_input(add, qs_node_output(node, 0)) : NULL};
    for (guint i = 0; i < G_N_ELEMENTS(constants); i++)
      if (constants[i] && !depends[constants[i]->handle])
        qs_tuning_fold_constant(tuning, constants[i]);
  }
}

gboolean
qs_tuning_decide(QsTuning *tuning, GError **error)
{
  const QsGraph *graph = tuning->tuned->graph;

  QS_FOR_EACH_NODE (node, graph)
    if (node->info)
      tuning->decisions[node->handle].in_file = qs_node_apparent_precision(node);
  if (!qs_tuning_open_integer_forms(tuning, error))
    return FALSE;

  g_autofree guint8 *depends = qs_find_data_dependence(graph);
  note_nodes_without_precision(tuning, depends);
  uncover_weights(tuning, depends);

  QS_FOR_EACH_NODE (node, graph)
    if (is_to_decide(tuning, node) && is_decided_first(tuning, node) &&
        !decide(tuning, node, depends, NULL, error))
      return FALSE;

  g_autofree guint8 *feeders = qs_tuning_find_layer_feeders(tuning);
  QS_FOR_EACH_NODE (node, graph)
    if (is_to_decide(tuning, node) && !is_decided_first(tuning, node) &&
        !decide(tuning, node, depends, feeders, error))
      return FALSE;
  return raise_opset(tuning, error);
}
