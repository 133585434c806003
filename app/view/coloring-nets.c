#include "app/view/coloring-private.h"

#include "core/graph/qdq.h"
#include "core/graph/text.h"

/* With Q/DQ folded, an edge shows how the configured graph stores its value. */
static void
retype_nets(const QsColorist *colorist)
{
  const QsDiagram *diagram = colorist->scene->diagram;
  const QsInspection *inspection = colorist->scene->inspection;

  for (guint i = 0; i < diagram->nets->len; i++) {
    const QsValue *value = qs_graph_value(diagram->model->graph, qs_diagram_net(diagram, i)->value);
    QsDtype stored = QS_DTYPE_UNKNOWN;

    if (!value->producer)
      stored = inspection->feed_dtypes[value->handle];
    else if (qs_node_output(value->producer, 0) == value)
      stored = inspection->nodes[value->producer->handle].stored_dtype;
    if (stored != QS_DTYPE_UNKNOWN)
      colorist->look->nets[i].dtype = stored;
  }
}

static void
flag_nets(const QsColorist *colorist)
{
  const QsDiagram *diagram = colorist->scene->diagram;
  const QsGraph *graph = diagram->model->graph;
  const GPtrArray *findings = colorist->scene->inspection->findings;
  g_autoptr(GHashTable) by_root = g_hash_table_new(NULL, NULL);

  /* The worst come first, and so are inserted last. */
  for (guint i = findings->len; i-- > 0;) {
    QsFinding *finding = g_ptr_array_index(findings, i);
    QsValue *tensor = qs_graph_value(graph, finding->tensor);

    if (tensor && (finding->severity > QS_SEVERITY_NOTE || finding->edge_label))
      g_hash_table_insert(by_root, qs_value_skip_qdq(tensor), finding);
  }
  for (guint i = 0; g_hash_table_size(by_root) > 0 && i < diagram->nets->len; i++) {
    QsValue *value = qs_graph_value(graph, qs_diagram_net(diagram, i)->value);
    const QsFinding *finding = g_hash_table_lookup(by_root, qs_value_skip_qdq(value));
    QsNetLook *look = &colorist->look->nets[i];

    if (!finding)
      continue;
    look->flagged = TRUE;
    look->color = colorist->palette->severities[finding->severity];
    /* Unfolded, a value has several nets. The words go on the last. */
    if (finding->edge_label && value->uses->len > 0 &&
        (diagram->folded || !(qs_node_is_q(qs_value_use(value, 0).node) ||
                              qs_node_is_dq(qs_value_use(value, 0).node))))
      look->marker = qs_look_keep(colorist->look, qs_text_printable(finding->edge_label));
  }
}

void
qs_colorist_mark_nets(const QsColorist *colorist)
{
  if (colorist->scene->diagram->folded)
    retype_nets(colorist);
  flag_nets(colorist);
}
