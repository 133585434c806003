#include "core/passes/precision/precision-private.h"

#include "core/passes/opset.h"
#include "core/passes/precision/exact.h"
#include "core/passes/repairs/repairs.h"

static gboolean
apply_decisions(QsTuning *tuning, GError **error)
{
  gboolean (*const steps[])(QsTuning *, GError **) = {qs_tuning_unquantize,   qs_tuning_retype,
                                                      qs_tuning_balance,      qs_tuning_quantize,
                                                      qs_tuning_fold_borders, qs_tuning_shield};
  QsGraph *graph = tuning->tuned->graph;

  for (guint i = 0; i < G_N_ELEMENTS(steps); i++) {
    qs_graph_sort(graph);
    if (!qs_job_check(tuning->job, error) || !steps[i](tuning, error))
      return FALSE;
  }
  qs_graph_sort(graph);
  qs_graph_update_types(graph);
  return TRUE;
}

/* Runtimes join a MatMul and its bias only where they can see the input as a matrix. */
static gboolean
adds_bias_in_float(const QsTuning *tuning, const QsNode *node)
{
  if (!qs_tuning_decision(tuning, node).joins_layer || !qs_node_is(node, "Add"))
    return FALSE;

  const QsShape *shape = &qs_node_output(node, 0)->type.shape;
  return shape->rank != 2 && !qs_shape_is_static(shape);
}

static void
publish_decisions(const QsTuning *tuning)
{
  QsTuned *tuned = tuning->tuned;

  QS_FOR_EACH_NODE (node, tuning->source) {
    tuned->precisions[node->handle] =
        adds_bias_in_float(tuning, node) ? QS_PRECISION_FP32 : qs_tuning_precision(tuning, node);
    tuned->chosen[node->handle] = tuning->decisions[node->handle].wanted != QS_PRECISION_KEEP;
    tuned->differs |= tuned->chosen[node->handle];
  }
}

static void
publish_repaired_precisions(const QsGraph *source, QsTuned *tuned)
{
  QS_FOR_EACH_NODE (node, tuned->graph)
    if (node->handle < source->nodes->len && qs_node_is(node, "BatchNormalization") &&
        qs_node_apparent_precision(node) == QS_PRECISION_FP16)
      tuned->precisions[node->handle] = QS_PRECISION_FP16;
}

static void
clear_tuning(QsTuning *tuning)
{
  for (guint i = 0; i < tuning->source->nodes->len; i++) {
    qs_tensor_unref(tuning->decisions[i].input_factors);
    qs_tensor_unref(tuning->decisions[i].output_factors);
  }
  g_clear_pointer(&tuning->reference, qs_reference_weights_free);
  qs_tensor_unref(tuning->matches);
  g_free(tuning->decisions);
  g_hash_table_unref(tuning->intervals);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QsTuning, clear_tuning)

QsTuned *
qs_apply_to_graph(const QsGraph *source, const QsConfig *config, const QsTuningAids *aids,
                  const QsJob *job, GError **error)
{
  QsTargetChoice target;
  gint64 inner_opset = 0;

  if (!qs_target_parse(config->target, &target, error))
    return NULL;

  g_autoptr(QsTuned) tuned = g_new0(QsTuned, 1);
  tuned->graph = qs_graph_copy(source);
  tuned->precisions = g_new0(QsPrecision, source->nodes->len + 1);
  tuned->chosen = g_new0(gboolean, source->nodes->len + 1);
  tuned->findings = g_ptr_array_new_with_free_func((GDestroyNotify)qs_finding_free);

  g_auto(QsTuning) tuning = {
      .source = source,
      .config = config,
      .aids = *aids,
      .target = target.target,
      .tuned = tuned,
      .decisions = g_new0(QsDecision, source->nodes->len + 1),
      .intervals = g_hash_table_new_full(NULL, NULL, NULL, g_free),
      .job = job,
  };
  if (qs_graph_hide_invalid_nodes(tuned->graph) &&
      (!qs_tuning_enter_subgraphs(&tuning, &inner_opset, error) ||
       (inner_opset > 0 &&
        !qs_graph_raise_opset(tuned->graph,
                              MAX(inner_opset, qs_graph_opset(source, QS_DOMAIN_ONNX)), error)) ||
       !qs_tuning_decide(&tuning, error)))
    return NULL;
  publish_decisions(&tuning);
  if (tuned->differs && !apply_decisions(&tuning, error))
    return NULL;
  /* A repair names a tensor of the main graph. */
  tuned->differs |= !source->scope && config->repairs->len > 0;
  if (!source->scope && !qs_apply_repairs(source, tuned->graph, config, error))
    return NULL;
  publish_repaired_precisions(source, tuned);
  qs_graph_reveal_nodes(tuned->graph);
  return g_steal_pointer(&tuned);
}

QsTuned *
qs_apply_config(const QsGraph *source, const QsConfig *config, const QsTuningAids *aids,
                const QsJob *job, GError **error)
{
  if (!qs_config_check(config, source, error))
    return NULL;

  gboolean may_lower = config->rules->len > 0 || config->nodes->len > 0 ||
                       (config->default_precision != QS_PRECISION_KEEP &&
                        config->default_precision != QS_PRECISION_FP32);
  g_autoptr(GHashTable) exact_nodes = may_lower ? qs_find_exact_nodes(source) : NULL;
  QsTuningAids all_aids = *aids;

  all_aids.exact_nodes = exact_nodes;
  return qs_apply_with_calls(source, config, &all_aids, job, error);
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
