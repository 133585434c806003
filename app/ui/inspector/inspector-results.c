/* The inspector's findings and measurements. */
#include "app/ui/inspector/inspector-private.h"

#include <glib/gi18n.h>
#include <math.h>

#include "app/ui/inspector/repair-buttons.h"
#include "app/ui/widgets/widgets.h"
#include "app/view/format.h"
#include "app/view/readings.h"
#include "core/graph/qdq.h"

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

/* A card for each title, whose buttons mend all the findings that it stands for. */
void
qs_inspector_add_findings(QsInspector *self, const QsState *state, const GArray *nodes)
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
  groups = qs_findings_group(findings);
  for (guint i = 0; i < groups->len; i++) {
    const GPtrArray *group = ((const QsLikeFindings *)groups->pdata[i])->findings;
    GtkBox *card = add_finding_card(self, group->pdata[0]);

    if (nodes->len == 1)
      for (guint j = 1; j < MIN(group->len, QS_INSPECTOR_ROWS); j++)
        add_similar_finding(card, state->model->graph, group->pdata[j]);
    else if (group->len > 1)
      qs_add_paragraph(
          card,
          g_strdup_printf(ngettext("And %u more like it.", "And %u more like it.", group->len - 1),
                          group->len - 1),
          "dim");
    qs_append_repair_buttons(card, group, FALSE);
  }
}

static GtkBox *
add_measured_section(QsInspector *self, gboolean is_stale, const char *title)
{
  g_autofree char *stale_title = g_strdup_printf(_("%s (outdated)"), title);
  GtkBox *card = qs_inspector_add_section(self, is_stale ? stale_title : title, 6);

  qs_widget_set_class(GTK_WIDGET(card), "stale", is_stale);
  return card;
}

static double
sum_latency(const QsRunProfile *run, const QsDiagram *diagram, const GArray *nodes)
{
  double ms = 0;

  for (guint i = 0; i < nodes->len; i++)
    ms += qs_shown_latency(run, diagram, g_array_index(nodes, QsHandle, i));
  return ms;
}

static void
add_accuracy(QsInspector *self, const QsState *state, const QsNode *node)
{
  const QsNodeProfile *profile = &state->profile->nodes[node->handle];
  const QsNode *measured = qs_graph_node(state->model->graph, profile->measured_at);
  GtkBox *card;

  if (isnan(profile->sqnr_db) && isnan(profile->local_sqnr_db))
    return;
  card = add_measured_section(self, state->profile_is_stale, _("Accuracy"));
  qs_add_fact(card, _("Accumulated"), qs_format_db(profile->sqnr_db, 1));
  qs_add_fact(card, _("This node alone"), qs_format_db(profile->local_sqnr_db, 1));
  if (measured && measured != node)
    qs_add_paragraph(card,
                     g_strdup_printf(_("Measured at %s, where its fused step ends."), measured->id),
                     "dim tiny");
  if (state->profile->random_samples)
    gtk_box_append(card, qs_paragraph_new(_("On random samples."), "warning tiny"));
}

static void
add_kernels(GtkBox *card, const GArray *steps, QsHandle node)
{
  for (guint i = 0; i < steps->len; i++) {
    const QsStepProfile *step = &g_array_index(steps, QsStepProfile, i);

    if (step->nodes->len > 0 && g_array_index(step->nodes, QsHandle, 0) == node)
      qs_add_paragraph(card, qs_format_kernel(step), "dim tiny");
  }
}

/* The float model may have other nodes. */
static void
add_times(GtkBox *card, const QsState *state, const GArray *nodes)
{
  const QsProfile *profile = state->profile;

  for (guint i = 0; i < profile->n_listed; i++) {
    const QsRunProfile *run = profile->runs->pdata[i];
    g_autofree char *label = qs_format_run(profile, run);

    if (run->kind != &qs_run_float && qs_run_is_comparable(profile, run))
      qs_add_fact(card, label, qs_format_ms(sum_latency(run, state->diagram, nodes)));
  }
}

static void
add_latency(QsInspector *self, const QsState *state, const GArray *nodes)
{
  const QsRunProfile *deployed = qs_profile_deployed(state->profile);
  GtkBox *card = add_measured_section(self, state->profile_is_stale, _("Latency"));
  double qdq_ms = 0;

  add_times(card, state, nodes);
  if (nodes->len == 1)
    add_kernels(card, deployed->steps, state->cursor);
  for (guint i = 0; i < nodes->len; i++)
    qdq_ms += deployed->nodes[g_array_index(nodes, QsHandle, i)].qdq_ms;
  if (qdq_ms > 0 && state->diagram->folded) {
    g_autofree char *time = qs_format_ms(qdq_ms);
    qs_add_paragraph(card,
                     g_strdup_printf(deployed->kind == &qs_run_engine
                                         ? _("Of that, %s is Q/DQ.")
                                         : _("Of the target's time, %s is Q/DQ."),
                                     time),
                     "dim tiny");
  }
}

static void
add_sensitivity(QsInspector *self, const QsState *state, const QsNode *node)
{
  const QsNodeSensitivity *figures = &state->sensitivity->nodes[node->handle];
  const QsNode *leader = qs_graph_node(state->model->graph, figures->measured_with);
  GtkBox *card;

  if (!leader)
    return;
  card = add_measured_section(self, state->sensitivity_is_stale, _("Sensitivity"));
  qs_add_fact(card, _("Output, if it alone is quantized"),
              qs_format_reading(&figures->alone->readings[0]));
  qs_add_fact(card, _("Its share of the noise"), g_strdup_printf("%.1f%%", 100 * figures->share));
  qs_add_fact(card, _("Gain, if it is spared"), qs_format_change(figures->felt_gain_db, FALSE));
  qs_add_fact(card, _("Time to spare it"), qs_format_change(figures->sparing_ms, TRUE));
  if (leader != node)
    qs_add_paragraph(card, g_strdup_printf(_("Measured together with %s."), leader->id),
                     "dim tiny");
}

void
qs_inspector_add_measurements(QsInspector *self, const QsState *state, const GArray *nodes)
{
  const QsNode *node = nodes->len == 1 ? qs_graph_node(state->model->graph, state->cursor) : NULL;

  if (state->profile && node)
    add_accuracy(self, state, node);
  if (state->sensitivity && node)
    add_sensitivity(self, state, node);
  if (state->profile)
    add_latency(self, state, nodes);
  if (state->imported && node)
    qs_add_fact(qs_inspector_add_section(self, "ONNX Runtime", 6), _("Its own time"),
                qs_format_ms(state->imported->node_ms[node->handle]));
}
