#include "app/ui/inspector.h"

#include <glib/gi18n.h>
#include <math.h>

#include "app/ui/finding-group.h"
#include "app/ui/format.h"
#include "app/ui/repair-buttons.h"
#include "app/ui/value-row.h"
#include "app/ui/widgets.h"
#include "core/graph/qdq.h"

/* A section that has more says how many it leaves out. */
#define MAX_ROWS 24

struct _QsInspector {
  QsPane parent_instance;
  GtkLabel *heading;
  GtkLabel *subheading;
  GtkWidget *precision_section;
  GtkLabel *precision_note;
  GtkBox *sections;
  GtkWidget *same_op_button;
};

G_DEFINE_FINAL_TYPE(QsInspector, qs_inspector, QS_TYPE_PANE)

/* Returns: (transfer none): the card for its rows */
static GtkBox *
add_section(QsInspector *self, const char *title, int spacing)
{
  GtkWidget *card = qs_box_new(GTK_ORIENTATION_VERTICAL, spacing, "sheet");

  gtk_box_append(self->sections, qs_line_new(title, "section-title"));
  gtk_box_append(self->sections, card);
  return GTK_BOX(card);
}

/* @value: (transfer full) */
static void
add_fact(GtkBox *card, const char *key, char *value)
{
  gtk_box_append(card, qs_fact_new(key, value));
  g_free(value);
}

static void
add_remainder(GtkBox *card, guint total)
{
  g_autofree char *text = NULL;

  if (total <= MAX_ROWS)
    return;
  text = g_strdup_printf(_("and %u more"), total - MAX_ROWS);
  gtk_box_append(card, qs_line_new(text, "dim"));
}

/* Returns: (transfer none) */
static GtkBox *
add_finding_card(QsInspector *self, const QsFinding *finding)
{
  g_autofree char *classes =
      g_strconcat("sheet finding severity-", qs_severity_name(finding->severity), NULL);
  GtkWidget *card = qs_box_new(GTK_ORIENTATION_VERTICAL, 6, classes);

  gtk_box_append(GTK_BOX(card), qs_paragraph_new(finding->title, "strong tinted"));
  gtk_box_append(GTK_BOX(card), qs_paragraph_new(finding->message, NULL));
  gtk_box_append(self->sections, card);
  return GTK_BOX(card);
}

/* Findings with one title differ in little but their tensor. */
static void
add_similar_finding(GtkBox *card, const QsGraph *graph, const QsFinding *finding)
{
  QsValue *tensor = qs_graph_value(graph, finding->tensor);
  g_autofree char *text =
      tensor ? g_strdup_printf(_("Also at “%s”."), qs_value_skip_qdq(tensor)->name) : NULL;
  g_autofree char *message = g_utf8_make_valid(finding->message, -1);

  gtk_box_append(card, qs_paragraph_new(tensor ? text : message, tensor ? "dim" : NULL));
  gtk_widget_set_tooltip_text(gtk_widget_get_last_child(GTK_WIDGET(card)), message);
}

static void
add_similar_count(GtkBox *card, guint count)
{
  g_autofree char *text =
      g_strdup_printf(ngettext("And %u more like it.", "And %u more like it.", count), count);
  gtk_box_append(card, qs_paragraph_new(text, "dim"));
}

/* A card for each title, whose buttons mend all the findings that it stands for. */
static void
add_findings(QsInspector *self, const QsState *state, const GArray *nodes)
{
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) findings = g_ptr_array_new();
  g_autoptr(GPtrArray) groups = NULL;

  for (guint i = 0; state->inspection && i < nodes->len; i++) {
    const GPtrArray *own = state->inspection->nodes[g_array_index(nodes, QsHandle, i)].findings;

    for (guint j = 0; own && j < own->len; j++)
      if (g_hash_table_add(seen, own->pdata[j]))
        g_ptr_array_add(findings, own->pdata[j]);
  }
  groups = qs_group_findings(findings);
  for (guint i = 0; i < groups->len; i++) {
    const GPtrArray *group = g_ptr_array_index(groups, i);
    GtkBox *card = add_finding_card(self, group->pdata[0]);

    if (nodes->len == 1)
      for (guint j = 1; j < MIN(group->len, MAX_ROWS); j++)
        add_similar_finding(card, state->model->graph, group->pdata[j]);
    else if (group->len > 1)
      add_similar_count(card, group->len - 1);
    qs_append_repair_buttons(card, group, FALSE);
  }
}

static GtkBox *
add_measured_section(QsInspector *self, const QsState *state, const char *title)
{
  g_autofree char *stale_title = g_strdup_printf(_("%s (outdated)"), title);
  GtkBox *card = add_section(self, state->profile_is_stale ? stale_title : title, 6);

  qs_widget_set_class(GTK_WIDGET(card), "stale", state->profile_is_stale);
  return card;
}

static void
add_accuracy(QsInspector *self, const QsState *state, const QsNode *node)
{
  const QsNodeProfile *profile = &state->profile->nodes[node->handle];
  const QsNode *measured = qs_graph_node(state->model->graph, profile->measured_at);
  GtkBox *card;

  if (isnan(profile->sqnr_db) && isnan(profile->local_sqnr_db))
    return;
  card = add_measured_section(self, state, _("Accuracy"));
  add_fact(card, _("Accumulated"), qs_format_db(profile->sqnr_db, 1));
  add_fact(card, _("This node alone"), qs_format_db(profile->local_sqnr_db, 1));
  if (measured && measured != node) {
    g_autofree char *note =
        g_strdup_printf(_("Measured at %s, where its fused step ends."), measured->id);
    gtk_box_append(card, qs_paragraph_new(note, "dim tiny"));
  }
  if (state->profile->random_samples)
    gtk_box_append(card, qs_paragraph_new(_("On random samples."), "warning tiny"));
}

static void
add_latency(QsInspector *self, const QsState *state, const GArray *nodes)
{
  GtkBox *card = add_measured_section(self, state, _("Latency"));
  double qdq_ms = 0;

  for (QsRunKind run = 0; run < QS_N_RUNS; run++) {
    double ms = 0;

    for (guint i = 0; i < nodes->len; i++)
      ms += qs_shown_latency(state, g_array_index(nodes, QsHandle, i), run);
    add_fact(card, qs_run_label(run), qs_format_ms(ms));
  }
  for (guint i = 0; i < nodes->len; i++)
    qdq_ms += state->profile->nodes[g_array_index(nodes, QsHandle, i)].qdq_ms[QS_RUN_TARGET];
  if (qdq_ms > 0 && state->diagram->folded) {
    g_autofree char *time = qs_format_ms(qdq_ms);
    g_autofree char *note = g_strdup_printf(_("Of the target's time, %s is Q/DQ."), time);
    gtk_box_append(card, qs_paragraph_new(note, "dim tiny"));
  }
}

static void
add_attributes(QsInspector *self, const QsNode *node)
{
  GtkBox *card = node->attrs->len > 0 ? add_section(self, _("Attributes"), 6) : NULL;

  for (guint i = 0; i < MIN(node->attrs->len, MAX_ROWS); i++) {
    const QsAttr *attr = g_ptr_array_index(node->attrs, i);
    add_fact(card, attr->name, qs_attr_to_string(attr));
  }
  add_remainder(card, node->attrs->len);
}

static void
add_node_values(QsInspector *self, const QsState *state, const QsNode *node, gboolean inputs)
{
  const GPtrArray *values = inputs ? node->inputs : node->outputs;
  gboolean is_changed = qs_config_resolve(state->config, node, NULL) != QS_PRECISION_KEEP ||
                        state->config->repairs->len > 0;
  const char *title = inputs ? _("Inputs") : _("Outputs");
  const char *changed_title = inputs ? _("Inputs in the File") : _("Outputs in the File");
  GtkBox *card = values->len > 0 ? add_section(self, is_changed ? changed_title : title, 12) : NULL;

  for (guint slot = 0; slot < MIN(values->len, MAX_ROWS); slot++)
    if (g_ptr_array_index(values, slot))
      gtk_box_append(card, inputs ? qs_input_row_new(state, node, slot)
                                  : qs_output_row_new(state, node, slot));
  add_remainder(card, values->len);
}

static char *
describe_outcome(const QsState *state, const QsNode *node)
{
  const QsNodeStatus *status = state->inspection ? &state->inspection->nodes[node->handle] : NULL;

  if (!qs_node_takes_precision(node))
    return g_strdup(_("This node takes no precision of its own."));
  if (!status)
    return g_strdup("");
  if (status->fusion == QS_FUSION_REMOVED)
    return g_strdup(_("The target folds it away before the run."));
  if (status->ran == QS_PRECISION_KEEP || !status->runs_as)
    return g_strdup("");
  /* Translators: a precision, and an operator. */
  return g_strdup_printf(_("The target runs it in %s, as %s."), qs_precision_label(status->ran),
                         status->runs_as);
}

static void
show_node(QsInspector *self, const QsState *state, const GArray *selection)
{
  const QsNode *node = qs_graph_node(state->model->graph, state->cursor);

  qs_label_set_raw_text(self->heading, node->op);
  qs_label_set_raw_text(self->subheading, node->id);
  qs_label_take_text(self->precision_note, describe_outcome(state, node));
  add_findings(self, state, selection);
  if (state->profile) {
    add_accuracy(self, state, node);
    add_latency(self, state, selection);
  }
  add_node_values(self, state, node, TRUE);
  add_node_values(self, state, node, FALSE);
  add_attributes(self, node);
}

/* "12 Conv, 4 Add" */
static char *
count_operators(const QsGraph *graph, const GArray *nodes)
{
  g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) ops = g_ptr_array_new();
  GString *text = g_string_new(NULL);

  for (guint i = 0; i < nodes->len; i++) {
    gpointer op = (gpointer)qs_graph_node(graph, g_array_index(nodes, QsHandle, i))->op;
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, op));

    if (g_hash_table_insert(counts, op, GUINT_TO_POINTER(count + 1)))
      g_ptr_array_add(ops, op);
  }
  for (guint i = 0; i < MIN(ops->len, MAX_ROWS); i++)
    g_string_append_printf(text, "%s%u %s", i > 0 ? ", " : "",
                           GPOINTER_TO_UINT(g_hash_table_lookup(counts, ops->pdata[i])),
                           (const char *)ops->pdata[i]);
  if (ops->len > MAX_ROWS)
    g_string_append(text, ", …");
  return g_string_free(text, FALSE);
}

static void
show_nodes(QsInspector *self, const QsState *state, const GArray *nodes)
{
  guint n_fixed = 0;

  for (guint i = 0; i < nodes->len; i++)
    n_fixed += !qs_node_takes_precision(
        qs_graph_node(state->model->graph, g_array_index(nodes, QsHandle, i)));
  qs_label_take_text(self->heading, qs_format_node_count(nodes->len));
  qs_label_take_text(self->subheading, count_operators(state->model->graph, nodes));
  qs_label_take_text(self->precision_note,
                     n_fixed == 0
                         ? g_strdup("")
                         : g_strdup_printf(ngettext("%u of them takes no precision.",
                                                    "%u of them take no precision.", n_fixed),
                                           n_fixed));
  add_findings(self, state, nodes);
  if (state->profile)
    add_latency(self, state, nodes);
}

static void
add_graph_values(QsInspector *self, const char *title, const GPtrArray *values)
{
  GtkBox *card = values->len > 0 ? add_section(self, title, 12) : NULL;

  for (guint i = 0; i < MIN(values->len, MAX_ROWS); i++)
    gtk_box_append(card, qs_value_row_new(g_ptr_array_index(values, i)));
  add_remainder(card, values->len);
}

static void
add_predicted(QsInspector *self, const GArray *predicted)
{
  GtkBox *card = predicted->len > 0 ? add_section(self, _("What the Target Runs"), 6) : NULL;

  for (guint i = 0; i < MIN(predicted->len, MAX_ROWS); i++) {
    const QsOpCount *count = &g_array_index(predicted, QsOpCount, i);
    add_fact(card, count->op, g_strdup_printf("%u", count->count));
  }
  add_remainder(card, predicted->len);
}

static void
show_model(QsInspector *self, const QsState *state)
{
  const QsGraph *graph = state->model->graph;
  g_autoptr(GPtrArray) feeds = qs_graph_list_feeds(graph);
  GtkBox *card = add_section(self, _("File"), 6);

  gtk_label_set_text(self->heading, _("Model"));
  gtk_label_set_text(self->subheading, _("Select nodes to see them and set their precision."));
  add_fact(card, _("Nodes"), g_strdup_printf("%u", graph->order->len));
  add_fact(card, _("Opset"),
           g_strdup_printf("%" G_GINT64_FORMAT, qs_graph_opset(graph, QS_DOMAIN_ONNX)));
  if (*state->model->producer)
    add_fact(card, _("Made by"), g_strdup(state->model->producer));
  add_graph_values(self, _("Inputs"), feeds);
  add_graph_values(self, _("Outputs"), graph->outputs);
  if (state->inspection)
    add_predicted(self, state->inspection->predicted);
}

static void
qs_inspector_update(QsPane *pane, const QsState *state, guint changes)
{
  QsInspector *self = QS_INSPECTOR(pane);
  g_autoptr(GArray) nodes = NULL;

  if (!(changes &
        (QS_CHANGE_SELECTION | QS_CHANGE_INSPECTION | QS_CHANGE_PROFILE | QS_CHANGE_DIAGRAM)))
    return;
  nodes = qs_list_handles(state->selection);
  qs_box_clear(self->sections);
  if (nodes->len == 0)
    show_model(self, state);
  else if (nodes->len == 1)
    show_node(self, state, nodes);
  else
    show_nodes(self, state, nodes);
  gtk_widget_set_visible(self->precision_section, nodes->len > 0);
  gtk_widget_set_visible(self->same_op_button, nodes->len > 0);
  gtk_widget_set_visible(GTK_WIDGET(self->precision_note),
                         *gtk_label_get_text(self->precision_note) != '\0');
}

static void
qs_inspector_class_init(QsInspectorClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

  QS_PANE_CLASS(klass)->update = qs_inspector_update;
  gtk_widget_class_set_template_from_resource(widget_class, QS_RESOURCE("inspector.ui"));
  gtk_widget_class_bind_template_child(widget_class, QsInspector, heading);
  gtk_widget_class_bind_template_child(widget_class, QsInspector, subheading);
  gtk_widget_class_bind_template_child(widget_class, QsInspector, precision_section);
  gtk_widget_class_bind_template_child(widget_class, QsInspector, precision_note);
  gtk_widget_class_bind_template_child(widget_class, QsInspector, sections);
  gtk_widget_class_bind_template_child(widget_class, QsInspector, same_op_button);
}

static void
qs_inspector_init(QsInspector *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
}
