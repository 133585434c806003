#include "core/analysis/inspect.h"

#include "core/analysis/common/status.h"
#include "core/analysis/common/tuned-model.h"
#include "core/analysis/findings/causes.h"
#include "core/analysis/findings/data-checks.h"
#include "core/analysis/findings/faults.h"
#include "core/analysis/findings/half-checks.h"
#include "core/analysis/findings/offers.h"
#include "core/analysis/findings/pitfalls.h"
#include "core/analysis/findings/saturating-nodes.h"
#include "core/passes/query.h"
#include "core/passes/target.h"
#include "core/runtime/plan.h"

#include <glib/gi18n-lib.h>

static int
compare_counts(gconstpointer first, gconstpointer second)
{
  const QsOpCount *a = first;
  const QsOpCount *b = second;

  return a->count != b->count ? (a->count < b->count) - (a->count > b->count)
                              : strcmp(a->op, b->op);
}

static GArray *
count_ops(const QsGraph *graph)
{
  g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
  GArray *counts = g_array_new(FALSE, FALSE, sizeof(QsOpCount));

  QS_FOR_EACH_NODE (node, graph) {
    gpointer place = GUINT_TO_POINTER(counts->len);
    if (!g_hash_table_lookup_extended(places, node->op, NULL, &place)) {
      place = GUINT_TO_POINTER(counts->len);
      g_hash_table_insert(places, (gpointer)node->op, place);
      g_array_append_vals(counts, &(QsOpCount){node->op}, 1);
    }
    g_array_index(counts, QsOpCount, GPOINTER_TO_UINT(place)).count++;
  }
  g_array_sort(counts, compare_counts);
  return counts;
}

static QsDtype *
list_feed_dtypes(const QsGraph *source, const QsGraph *tuned)
{
  g_autoptr(GPtrArray) feeds = qs_graph_list_feeds(source);
  QsDtype *dtypes = g_new0(QsDtype, source->values->len + 1);

  for (guint i = 0; i < feeds->len; i++) {
    const QsValue *feed = tuned->values->pdata[((QsValue *)g_ptr_array_index(feeds, i))->handle];
    const QsNode *reader = qs_value_only_consumer(feed);
    gboolean is_added_cast = qs_node_is(reader, "Cast") && !qs_graph_node(source, reader->handle);
    const QsValue *converted = qs_only_q(feed) || is_added_cast ? qs_node_output(reader, 0) : NULL;
    dtypes[feed->handle] = (converted ? converted : feed)->type.dtype;
  }
  return dtypes;
}

static void
sum_up(QsInspection *inspection)
{
  QS_FOR_EACH_NODE (node, inspection->model->graph) {
    const QsNodeStatus *status = &inspection->nodes[node->handle];
    if (status->fusion == QS_FUSION_REMOVED)
      continue;
    inspection->macs += status->macs;
    inspection->integer_macs += status->fusion == QS_FUSION_FUSED ? status->macs : 0;
    inspection->n_groups += status->fusion != QS_FUSION_NONE;
    inspection->n_blocked += status->fusion == QS_FUSION_BLOCKED;
  }
}

static void
rank_and_link_findings(QsInspection *inspection)
{
  GPtrArray *findings = inspection->findings;

  for (guint i = 0; i < findings->len; i++) {
    QsFinding *finding = g_ptr_array_index(findings, i);
    for (guint j = 0; j < finding->nodes->len; j++)
      finding->macs += inspection->nodes[g_array_index(finding->nodes, QsHandle, j)].macs;
  }
  qs_findings_sort(findings);

  for (guint i = 0; i < findings->len; i++) {
    QsFinding *finding = g_ptr_array_index(findings, i);
    for (guint j = 0; j < finding->nodes->len; j++) {
      QsNodeStatus *status = &inspection->nodes[g_array_index(finding->nodes, QsHandle, j)];
      if (!status->findings)
        status->findings = g_ptr_array_new();
      g_ptr_array_add(status->findings, finding);
    }
  }
}

static void
name_target(QsInspection *inspection, const QsTargetChoice *target)
{
  inspection->target = qs_target_choice_to_string(target);
  if (target->asked_version != target->version)
    inspection->target_note = g_strdup_printf(
        _("The rules of version %u.%u are not known; those of the nearest, %s, stand in."),
        target->asked_version / 100, target->asked_version % 100, inspection->target);
}

QsInspection *
qs_inspect(QsModel *model, const QsConfig *config, const QsJob *job, GError **error)
{
  return qs_inspect_with_data(model, config, NULL, job, error);
}

QsInspection *
qs_inspect_with_data(QsModel *model, const QsConfig *config, const QsInspectData *data,
                     const QsJob *job, GError **error)
{
  g_autoptr(QsDeclineLog) log = qs_decline_log_new();
  QsTargetChoice target;

  if (!qs_target_parse(config->target, &target, error))
    return NULL;

  g_autoptr(QsTuned) tuned = qs_model_apply_config(model, config, job, error);
  g_autoptr(QsGraph) fused =
      tuned ? qs_target_apply(&target, tuned->graph, qs_runtime_evaluate, log, job, error) : NULL;
  if (!fused)
    return NULL;

  g_autoptr(QsInspection) inspection = g_atomic_rc_box_new0(QsInspection);
  inspection->model = qs_model_ref(model);
  inspection->findings = g_ptr_array_ref(tuned->findings);
  inspection->nodes = qs_describe_nodes(model->graph, tuned, target.target, fused);
  inspection->feed_dtypes = list_feed_dtypes(model->graph, tuned->graph);
  inspection->predicted = count_ops(fused);
  inspection->needs_calibration = tuned->needs_calibration;
  inspection->wants_calibration = tuned->wants_calibration;
  name_target(inspection, &target);
  sum_up(inspection);
  qs_find_faults(model, tuned->graph, inspection->findings);
  qs_find_causes(inspection, target.target, fused, log);
  qs_find_pitfalls(model->graph, tuned->graph, fused, inspection->findings);
  qs_check_halves(model->graph, tuned->graph, inspection->findings);
  /* With made-up scales, a run would show nothing real. */
  if (data && !tuned->needs_calibration &&
      !qs_check_on_data(model, tuned->graph, data, inspection->findings, job, error))
    return NULL;
  if (qs_target_saturates(&target) &&
      !qs_find_saturation(model, fused, tuned->needs_calibration ? NULL : data,
                          inspection->findings, job, error))
    return NULL;
  qs_offer_repairs(model->graph, tuned->graph, inspection->findings);
  rank_and_link_findings(inspection);
  return g_steal_pointer(&inspection);
}

QsInspection *
qs_inspection_ref(QsInspection *inspection)
{
  return g_atomic_rc_box_acquire(inspection);
}

static void
clear_inspection(gpointer data)
{
  QsInspection *inspection = data;

  for (guint i = 0; i < inspection->model->graph->nodes->len; i++)
    g_clear_pointer(&inspection->nodes[i].findings, g_ptr_array_unref);
  g_free(inspection->nodes);
  g_free(inspection->feed_dtypes);
  g_free(inspection->target);
  g_free(inspection->target_note);
  g_ptr_array_unref(inspection->findings);
  g_array_unref(inspection->predicted);
  qs_model_unref(inspection->model);
}

void
qs_inspection_unref(QsInspection *inspection)
{
  g_atomic_rc_box_release_full(inspection, clear_inspection);
}
