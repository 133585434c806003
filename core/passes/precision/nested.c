/* Precisions inside subgraphs and local functions. A subgraph is tuned as a graph of its own, with
 * conversions at its borders; a function is inlined, since each call has ranges of its own. */
#include "core/passes/precision/precision-private.h"

#include "core/graph/body.h"

#include <glib/gi18n-lib.h>

/* The inner findings become those of @owner. */
static void
adopt_results(const QsTuning *tuning, const QsNode *owner, const QsTuned *inner)
{
  QsTuned *tuned = tuning->tuned;

  tuned->differs |= inner->differs;
  tuned->uses_ranges |= inner->uses_ranges;
  tuned->needs_calibration |= inner->needs_calibration;
  tuned->lacks_statistics |= inner->lacks_statistics;
  tuned->wants_calibration |= inner->wants_calibration;
  for (guint i = 0; i < inner->findings->len; i++) {
    const QsFinding *finding = g_ptr_array_index(inner->findings, i);
    qs_tuning_report(tuning, owner, finding->code, finding->severity, finding->title,
                     _("In %s: %s"), inner->graph->scope, finding->message);
  }
}

gboolean
qs_tuning_enter_subgraphs(QsTuning *tuning, gint64 *opset, GError **error)
{
  QS_FOR_EACH_NODE (node, tuning->tuned->graph) {
    for (guint i = 0; node->info && i < qs_node_n_bodies(node); i++) {
      if (node->function)
        break;

      g_autoptr(QsGraph) body = qs_node_open_body(node, i);
      g_autoptr(QsTuned) inner =
          qs_apply_with_calls(body, tuning->config, &tuning->aids, tuning->job, error);
      if (!inner)
        return FALSE;
      adopt_results(tuning, node, inner);
      if (!inner->differs)
        continue;
      *opset = MAX(*opset, qs_graph_opset(inner->graph, QS_DOMAIN_ONNX));
      qs_node_set_body(node, i, qs_graph_copy(inner->graph));
    }
  }
  return TRUE;
}

static void
translate_nodes(GArray *handles, const QsHandle *calls)
{
  guint n_kept = 0;

  for (guint i = 0; i < handles->len; i++) {
    QsHandle handle = calls[g_array_index(handles, QsHandle, i)];
    if (n_kept == 0 || g_array_index(handles, QsHandle, n_kept - 1) != handle)
      g_array_index(handles, QsHandle, n_kept++) = handle;
  }
  g_array_set_size(handles, n_kept);
}

/* Makes what stood for an inlined node stand for its call in @source. */
static void
translate_origins(QsTuned *tuned, const QsGraph *source, const QsHandle *calls)
{
  for (guint i = 0; i < tuned->graph->nodes->len; i++)
    translate_nodes(qs_graph_node(tuned->graph, i)->origins, calls);
  for (guint i = 0; i < tuned->graph->values->len; i++)
    if (qs_graph_value(tuned->graph, i)->origin >= source->values->len)
      qs_graph_value(tuned->graph, i)->origin = QS_NO_HANDLE;
  for (guint i = 0; i < tuned->findings->len; i++) {
    QsFinding *finding = g_ptr_array_index(tuned->findings, i);
    translate_nodes(finding->nodes, calls);
    if (finding->tensor >= source->values->len)
      finding->tensor = QS_NO_HANDLE;
  }
}

QsTuned *
qs_apply_with_calls(const QsGraph *source, const QsConfig *config, const QsTuningAids *aids,
                    const QsJob *job, GError **error)
{
  g_autofree QsHandle *calls = NULL;
  g_autoptr(QsGraph) expanded = qs_graph_dup_without_calls(source, &calls);

  if (!expanded)
    return qs_apply_to_graph(source, config, aids, job, error);

  QsTuned *tuned = qs_apply_to_graph(expanded, config, aids, job, error);
  if (tuned)
    translate_origins(tuned, source, calls);
  if (tuned && !tuned->differs) {
    qs_graph_free(tuned->graph);
    tuned->graph = qs_graph_copy(source);
  }
  return tuned;
}
