#include "core/analysis/comparison.h"

#include "core/analysis/common/configured-model.h"
#include "core/analysis/common/status.h"
#include "core/graph/counted.h"
#include "core/graph/ops.h"
#include "core/graph/qdq.h"
#include "core/passes/common/matching.h"
#include "core/runtime/plan.h"

static void
start_side(QsComparedSide *side, QsModel *model, QsDifference when_alone)
{
  guint count = model->graph->nodes->len;

  *side = (QsComparedSide){qs_model_ref(model), g_new(QsHandle, count), g_new(QsDifference, count),
                           g_new0(GArray *, count)};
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

/* @changes: (nullable) */
static void
mark(QsComparedSide *side, QsHandle node, GArray *changes)
{
  side->differences[node] = changes ? QS_DIFFERENCE_CHANGED : QS_DIFFERENCE_NONE;
  side->changes[node] = changes ? g_array_ref(changes) : NULL;
}

/* The configured graph and the second, each with the partners of its nodes by handle. */
typedef struct {
  const QsGraph *graph;
  const QsNode **partners;
} Pairing;

/* By the name of the output, since what a config adds has no id. Returns: (nullable) */
static const QsNode *
find_namesake(const QsNode *node, const QsGraph *other)
{
  const QsValue *output = qs_node_output(node, 0);
  const QsValue *named = output ? qs_graph_find_value(other, output->name) : NULL;
  const QsNode *by_id = node->id ? qs_graph_find_node(other, node->id) : NULL;

  if (named && named->producer && named->producer->op == node->op)
    return named->producer;
  return by_id && !by_id->removed && by_id->op == node->op ? by_id : NULL;
}

/* A quantizer names a Conv's output after the Relu that it swallows, so the operator decides
 * between a value's producer and the nodes just before it. Returns: (nullable) */
static const QsNode *
find_partner(const QsNode *node, const QsGraph *other, const QsHandle *matches)
{
  const QsValue *output = qs_node_output(node, 0);
  const QsNode *named = find_namesake(node, other), *candidate;
  QsValue *match = output ? qs_graph_value(other, matches[output->handle]) : NULL;

  if (named)
    return named;
  if (qs_node_is_qdq(node) || !match)
    return NULL;
  candidate = qs_value_skip_qdq(match)->producer;
  if (candidate && candidate->op != node->op && qs_node_input(candidate, 0) &&
      qs_node_is_clamp(candidate))
    return qs_value_skip_qdq(qs_node_input(candidate, 0))->producer;
  return candidate;
}

/* Only nodes with the same operator, if @strict. */
static void
pair_nodes(Pairing near, Pairing far, gboolean strict)
{
  g_autofree QsHandle *matches = qs_match_tensors(near.graph, far.graph);

  QS_FOR_EACH_NODE (node, near.graph) {
    const QsNode *partner = find_partner(node, far.graph, matches);

    if (partner && !near.partners[node->handle] && !far.partners[partner->handle] &&
        (!strict || partner->op == node->op)) {
      near.partners[node->handle] = partner;
      far.partners[partner->handle] = node;
    }
  }
}

/* A source node that the config takes out is in neither graph, and so is no difference. */
static gboolean
judge_pairs(QsComparison *comparison, const QsConfigured *configured, const QsNode **partners,
            const QsJob *job, GError **error)
{
  const QsGraph *source = comparison->first.model->graph;
  g_autofree const QsNode **carriers = qs_find_carriers(source, configured->graph);

  QS_FOR_EACH_NODE (node, configured->graph) {
    const QsNode *partner = partners[node->handle];
    if (!partner)
      continue;
    if (!qs_job_check(job, error))
      return FALSE;

    g_autoptr(GArray) changes = qs_list_node_changes(node, partner, configured->needs_calibration);
    comparison->second.partners[partner->handle] = qs_node_main_origin(node);
    mark(&comparison->second, partner->handle, changes);
  }
  QS_FOR_EACH_NODE (node, source) {
    const QsNode *carrier = carriers[node->handle];
    const QsNode *partner = carrier ? partners[carrier->handle] : NULL;

    if (partner)
      comparison->first.partners[node->handle] = partner->handle;
    if (partner || !carrier)
      mark(&comparison->first, node->handle,
           partner ? comparison->second.changes[partner->handle] : NULL);
  }
  return TRUE;
}

QsComparison *
qs_compare_models(QsModel *model, const QsConfig *config, QsModel *second, const QsJob *job,
                  GError **error)
{
  g_autoptr(QsConfigured) configured = qs_model_apply_config(model, config, job, error);
  if (!configured)
    return NULL;

  g_autoptr(QsComparison) comparison = start_comparison(model, second);
  g_autofree const QsNode **our_partners =
      g_new0(const QsNode *, configured->graph->nodes->len + 1);
  g_autofree const QsNode **their_partners = g_new0(const QsNode *, second->graph->nodes->len + 1);
  const Pairing ours = {configured->graph, our_partners}, theirs = {second->graph, their_partners};

  pair_nodes(ours, theirs, TRUE);
  pair_nodes(theirs, ours, TRUE);
  pair_nodes(ours, theirs, FALSE);
  return judge_pairs(comparison, configured, our_partners, job, error)
             ? g_steal_pointer(&comparison)
             : NULL;
}

/* A node that is fused into another is removed, yet leads to the step that does its work. */
static void
pair_by_origin(QsComparison *comparison, const QsGraph *configured)
{
  const QsGraph *source = comparison->first.model->graph, *fused = comparison->second.model->graph;
  g_autofree const QsNode **in_tuned = qs_find_carriers(source, configured);
  g_autofree const QsNode **carriers = qs_find_carriers(source, fused);

  QS_FOR_EACH_NODE (node, fused) {
    const QsNode *added =
        node->handle >= source->nodes->len ? qs_graph_node(configured, node->handle) : NULL;

    comparison->second.partners[node->handle] = qs_node_main_origin(node);
    /* The config added it, not the target. */
    if (added && added->op == node->op)
      mark(&comparison->second, node->handle, NULL);
  }
  QS_FOR_EACH_NODE (node, source) {
    const QsNode *ours = in_tuned[node->handle], *carrier = carriers[node->handle];

    if (carrier)
      comparison->first.partners[node->handle] = carrier->handle;
    if (!ours) {
      mark(&comparison->first, node->handle, NULL);
    } else if (carrier && qs_node_main_origin(carrier) == node->handle &&
               (!qs_node_is_qdq(carrier) || carrier->op == ours->op)) {
      g_autoptr(GArray) changes = qs_list_node_changes(ours, carrier, FALSE);
      mark(&comparison->first, node->handle, changes);
      mark(&comparison->second, carrier->handle, changes);
      /* A target shifts or folds a tensor of nearly every node, which would drown what it fuses. */
      if (ours->op == carrier->op &&
          qs_node_apparent_precision(ours) == qs_node_apparent_precision(carrier))
        comparison->first.differences[node->handle] =
            comparison->second.differences[carrier->handle] = QS_DIFFERENCE_NONE;
    }
  }
}

QsComparison *
qs_compare_with_target(QsModel *model, const QsConfig *config, const QsJob *job, GError **error)
{
  g_autoptr(QsConfigured) configured = NULL;
  g_autoptr(QsModel) second = NULL;
  QsComparison *comparison;
  const QsTargetChoice *target = &config->parsed_target;
  QsGraph *fused;

  if (!(configured = qs_model_apply_config(model, config, job, error)) ||
      !(fused = qs_target_apply(target, configured->graph, qs_runtime_evaluate, NULL, job, error)))
    return NULL;
  /* What a pass adds has no id. */
  QS_FOR_EACH_NODE (node, fused)
    if (!node->id)
      node->id = g_strdup(qs_node_output(node, 0) ? qs_node_output(node, 0)->name : node->op);
  second = qs_model_new(model->path, fused);
  comparison = start_comparison(model, second);
  pair_by_origin(comparison, configured->graph);
  return comparison;
}

static void
clear_side(QsComparedSide *side)
{
  for (guint i = 0; i < side->model->graph->nodes->len; i++)
    g_clear_pointer(&side->changes[i], g_array_unref);
  qs_model_unref(side->model);
  g_free(side->changes);
  g_free(side->partners);
  g_free(side->differences);
}

static void
clear_comparison(QsComparison *comparison)
{
  clear_side(&comparison->first);
  clear_side(&comparison->second);
}

QS_DEFINE_COUNTED(QsComparison, qs_comparison, clear_comparison)
