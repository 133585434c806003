#include "core/analysis/comparison.h"

#include "core/analysis/common/status.h"
#include "core/analysis/common/tuned-model.h"
#include "core/graph/ops.h"
#include "core/graph/qdq.h"
#include "core/passes/common/matching.h"
#include "core/runtime/plan.h"

static void
start_side(QsComparedSide *side, QsModel *model, QsDifference when_alone)
{
  guint count = model->graph->nodes->len;

  *side = (QsComparedSide){qs_model_ref(model), g_new(QsHandle, count), g_new(QsDifference, count)};
  for (guint i = 0; i < count; i++) {
    side->partners[i] = QS_NO_HANDLE;
    side->differences[i] = when_alone;
  }
}

static QsComparison *
start_comparison(QsModel *first, QsModel *second)
{
  QsComparison *comparison = g_atomic_rc_box_new0(QsComparison);

  start_side(&comparison->first, first, QS_DIFFERENCE_REMOVED);
  start_side(&comparison->second, second, QS_DIFFERENCE_ADDED);
  return comparison;
}

static void
pair(QsComparison *comparison, const QsNode *first, const QsNode *second, gboolean differ)
{
  comparison->first.partners[first->handle] = second->handle;
  comparison->second.partners[second->handle] = first->handle;
  comparison->first.differences[first->handle] = comparison->second.differences[second->handle] =
      differ ? QS_DIFFERENCE_CHANGED : QS_DIFFERENCE_NONE;
}

/* Neither stays loaded. */
static gboolean
weights_differ(const QsTensor *a, const QsTensor *b)
{
  g_autoptr(QsTensor) first = NULL;
  g_autoptr(QsTensor) second = NULL;

  if (a == b || !a || !b || a->dtype != b->dtype || a->n_bytes != b->n_bytes)
    return a != b;
  first = qs_tensor_dup_loaded(a, NULL);
  second = qs_tensor_dup_loaded(b, NULL);
  return !first || !second || !qs_tensor_equal(first, second);
}

static gboolean
inputs_differ(QsValue *a, QsValue *b)
{
  const QsNode *a_dq = qs_value_dq(a), *b_dq = qs_value_dq(b);

  if (!a || !b || !a_dq != !b_dq)
    return a != b;
  if (a_dq && (qs_node_quantized_dtype(a_dq) != qs_node_quantized_dtype(b_dq) ||
               weights_differ(qs_value_data(qs_node_input(a_dq, 1)),
                              qs_value_data(qs_node_input(b_dq, 1)))))
    return TRUE;
  return a->type.dtype != b->type.dtype ||
         weights_differ(qs_value_data(qs_value_skip_qdq(a)), qs_value_data(qs_value_skip_qdq(b)));
}

static gboolean
nodes_differ(const QsNode *a, const QsNode *b)
{
  if (a->op != b->op || !qs_node_attrs_equal(a, b))
    return TRUE;
  for (guint slot = 0; slot < MAX(a->inputs->len, b->inputs->len); slot++)
    if (inputs_differ(qs_node_input(a, slot), qs_node_input(b, slot)))
      return TRUE;
  return FALSE;
}

/* A quantizer names a Conv's output after the Relu that it swallows, so the operator decides
 * between a value's producer and the nodes just before it. Returns: (nullable) */
static const QsNode *
find_partner(const QsNode *node, const QsGraph *other, const QsHandle *matches)
{
  const QsValue *output = qs_node_output(node, 0);
  const QsNode *named = qs_graph_find_node(other, node->id), *candidate;
  QsValue *match = output ? qs_graph_value(other, matches[output->handle]) : NULL;

  if (named && named->op == node->op)
    return named;
  if (qs_node_is_qdq(node) || !match)
    return NULL;
  candidate = qs_value_skip_qdq(match)->producer;
  if (candidate && candidate->op != node->op && qs_node_input(candidate, 0) &&
      qs_node_is_clamp(candidate))
    return qs_value_skip_qdq(qs_node_input(candidate, 0))->producer;
  return candidate;
}

/* @reversed: look from the second graph. Only nodes with the same operator, if @strict. */
static gboolean
pair_nodes(QsComparison *comparison, gboolean reversed, gboolean strict, const QsJob *job,
           GError **error)
{
  const QsComparedSide *near = reversed ? &comparison->second : &comparison->first;
  const QsComparedSide *far = reversed ? &comparison->first : &comparison->second;
  g_autofree QsHandle *matches = qs_match_tensors(near->model->graph, far->model->graph);

  QS_FOR_EACH_NODE (node, near->model->graph) {
    const QsNode *partner = find_partner(node, far->model->graph, matches);

    if (!qs_job_check(job, error))
      return FALSE;
    if (partner && near->partners[node->handle] == QS_NO_HANDLE &&
        far->partners[partner->handle] == QS_NO_HANDLE && (!strict || partner->op == node->op))
      pair(comparison, reversed ? partner : node, reversed ? node : partner,
           nodes_differ(node, partner));
  }
  return TRUE;
}

QsComparison *
qs_compare_models(QsModel *first, QsModel *second, const QsJob *job, GError **error)
{
  g_autoptr(QsComparison) comparison = start_comparison(first, second);

  if (!pair_nodes(comparison, FALSE, TRUE, job, error) ||
      !pair_nodes(comparison, TRUE, TRUE, job, error) ||
      !pair_nodes(comparison, FALSE, FALSE, job, error))
    return NULL;
  return g_steal_pointer(&comparison);
}

/* A node that is fused into another is removed, yet leads to the step that does its work. */
static void
pair_by_origin(QsComparison *comparison)
{
  const QsGraph *source = comparison->first.model->graph, *fused = comparison->second.model->graph;
  g_autofree const QsNode **carriers = qs_find_carriers(source, fused);

  QS_FOR_EACH_NODE (node, fused)
    comparison->second.partners[node->handle] = qs_node_main_origin(node);
  QS_FOR_EACH_NODE (node, source) {
    const QsNode *carrier = carriers[node->handle];

    if (carrier && qs_node_main_origin(carrier) == node->handle &&
        (!qs_node_is_qdq(carrier) || carrier->op == node->op))
      pair(comparison, node, carrier, carrier->op != node->op);
    else if (carrier)
      comparison->first.partners[node->handle] = carrier->handle;
  }
}

QsComparison *
qs_compare_with_target(QsModel *model, const QsConfig *config, const QsJob *job, GError **error)
{
  g_autoptr(QsTuned) tuned = NULL;
  g_autoptr(QsModel) second = NULL;
  QsComparison *comparison;
  QsTargetChoice target;
  QsGraph *fused;

  if (!qs_target_parse(config->target, &target, error) ||
      !(tuned = qs_model_apply_config(model, config, job, error)) ||
      !(fused = qs_target_apply(&target, tuned->graph, qs_runtime_evaluate, NULL, job, error)))
    return NULL;
  /* What a pass adds has no id. */
  QS_FOR_EACH_NODE (node, fused)
    if (!node->id)
      node->id = g_strdup(qs_node_output(node, 0) ? qs_node_output(node, 0)->name : node->op);
  second = qs_model_new(model->path, fused);
  comparison = start_comparison(model, second);
  pair_by_origin(comparison);
  return comparison;
}

QsComparison *
qs_comparison_ref(QsComparison *comparison)
{
  return g_atomic_rc_box_acquire(comparison);
}

static void
clear_side(QsComparedSide *side)
{
  qs_model_unref(side->model);
  g_free(side->partners);
  g_free(side->differences);
}

static void
clear_comparison(gpointer data)
{
  clear_side(&((QsComparison *)data)->first);
  clear_side(&((QsComparison *)data)->second);
}

void
qs_comparison_unref(QsComparison *comparison)
{
  g_atomic_rc_box_release_full(comparison, clear_comparison);
}
