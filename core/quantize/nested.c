/* Precisions inside subgraphs and local functions. A subgraph is configured as a graph of its own,
 * with conversions at its borders; a function is inlined, since each call has ranges of its own. */
#include "core/quantize/quantizer.h"

#include "core/graph/body.h"

#include <glib/gi18n-lib.h>

/* The inner findings become those of @owner. */
static void
adopt_results(const QsQuantizer *quantizer, const QsNode *owner, const QsConfigured *inner)
{
  QsConfigured *configured = quantizer->configured;

  configured->differs |= inner->differs;
  configured->uses_ranges |= inner->uses_ranges;
  configured->needs_calibration |= inner->needs_calibration;
  configured->wants_calibration |= inner->wants_calibration;
  for (guint i = 0; i < inner->findings->len; i++) {
    const QsFinding *finding = g_ptr_array_index(inner->findings, i);
    qs_quantizer_report(quantizer, owner, finding->code, finding->severity, finding->title,
                        _("In %s: %s"), inner->graph->scope, finding->message);
  }
}

gboolean
qs_quantizer_enter_subgraphs(QsQuantizer *quantizer, gint64 *opset, GError **error)
{
  QS_FOR_EACH_NODE (node, quantizer->configured->graph) {
    for (guint i = 0; i < qs_node_n_subgraphs(node); i++) {
      g_autoptr(QsGraph) body = qs_node_open_body(node, i);
      g_autoptr(QsConfigured) inner =
          qs_apply_with_calls(body, quantizer->config, &quantizer->aids, quantizer->job, error);
      if (!inner)
        return FALSE;
      adopt_results(quantizer, node, inner);
      if (!inner->differs)
        continue;
      *opset = MAX(*opset, qs_graph_opset(inner->graph, QS_DOMAIN_ONNX));
      /* A file lists the domains of all its graphs once, for the outermost. */
      if (qs_graph_opset(inner->graph, QS_DOMAIN_MICROSOFT) >
          qs_graph_opset(node->graph, QS_DOMAIN_MICROSOFT))
        qs_graph_set_opset(node->graph, QS_DOMAIN_MICROSOFT, 1);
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
translate_origins(QsConfigured *configured, const QsGraph *source, const QsHandle *calls)
{
  for (guint i = 0; i < configured->graph->nodes->len; i++)
    translate_nodes(qs_graph_node(configured->graph, i)->origins, calls);
  for (guint i = 0; i < configured->graph->values->len; i++)
    if (qs_graph_value(configured->graph, i)->origin >= source->values->len)
      qs_graph_value(configured->graph, i)->origin = QS_NO_HANDLE;
  for (guint i = 0; i < configured->findings->len; i++) {
    QsFinding *finding = g_ptr_array_index(configured->findings, i);
    translate_nodes(finding->nodes, calls);
    if (finding->tensor >= source->values->len)
      finding->tensor = QS_NO_HANDLE;
  }
}

QsConfigured *
qs_apply_with_calls(const QsGraph *source, const QsConfig *config, const QsApplyOptions *aids,
                    const QsJob *job, GError **error)
{
  g_autofree QsHandle *calls = NULL;
  g_autoptr(QsGraph) expanded = qs_graph_dup_without_calls(source, &calls);

  if (!expanded)
    return qs_apply_to_graph(source, config, aids, job, error);

  QsConfigured *configured = qs_apply_to_graph(expanded, config, aids, job, error);
  if (configured)
    translate_origins(configured, source, calls);
  if (configured && !configured->differs) {
    qs_graph_free(configured->graph);
    configured->graph = qs_graph_copy(source);
  }
  return configured;
}
