#include "app/ui/inspector/finding-group.h"

#include <glib/gi18n.h>
#include <math.h>

#include "app/ui/inspector/repair-buttons.h"
#include "app/ui/widgets/widgets.h"
#include "app/view/format.h"
#include "core/graph/qdq.h"
#include "core/graph/text.h"

#define SHORT_LIST 5

struct _QsFindingGroup {
  AdwBin parent_instance;
  GtkWidget *group_button;
  GtkLabel *title;
  GtkLabel *subtitle;
  GtkLabel *count;
  GtkRevealer *revealer;
  GtkScrolledWindow *scroller;
  GtkListView *finding_view;
  GtkButton *select_button;
  GtkLabel *lone_message;
  GtkBox *repair_buttons;

  QsSession *session;
  QsInspection *inspection; /* owns the findings */
  GPtrArray *findings;
  GtkBitset *nodes; /* of all of them */
  gboolean cost_is_noise;
  double cost_ms; /* 0 unless it is measured, and due to a lack of fusion */
};

G_DEFINE_FINAL_TYPE(QsFindingGroup, qs_finding_group, ADW_TYPE_BIN)

static const QsFinding *
finding_at(QsFindingGroup *self, guint position)
{
  return g_ptr_array_index(self->findings, position);
}

/* One that names no node leads to a node at its tensor. Returns: the first, or QS_NO_HANDLE */
static QsHandle
add_nodes(QsFindingGroup *self, const QsFinding *finding, GtkBitset *nodes)
{
  const QsValue *tensor = qs_graph_value(self->inspection->model->graph, finding->tensor);
  const QsNode *stand_in = tensor ? tensor->producer : NULL;

  for (guint i = 0; i < finding->nodes->len; i++)
    gtk_bitset_add(nodes, g_array_index(finding->nodes, QsHandle, i));
  if (finding->nodes->len > 0)
    return g_array_index(finding->nodes, QsHandle, 0);
  if (tensor && !stand_in && tensor->uses->len > 0)
    stand_in = qs_value_use(tensor, 0).node;
  if (!stand_in)
    return QS_NO_HANDLE;
  gtk_bitset_add(nodes, stand_in->handle);
  return stand_in->handle;
}

static void
on_finding_activated(QsFindingGroup *self, guint position)
{
  g_autoptr(GtkBitset) nodes = gtk_bitset_new_empty();
  QsHandle first = add_nodes(self, finding_at(self, position), nodes);

  /* With no node there is nothing for the inspector to explain. */
  qs_label_set_raw_text(self->lone_message, finding_at(self, position)->message);
  gtk_widget_set_visible(GTK_WIDGET(self->lone_message),
                         finding_at(self, position)->nodes->len == 0);
  qs_graph_view_select(self->session->view, nodes, first, TRUE);
}

static void
on_clicked(QsFindingGroup *self)
{
  gboolean collapses =
      qs_finding_group_get_expanded(self) &&
      (gtk_widget_has_css_class(GTK_WIDGET(self), "current") || gtk_bitset_is_empty(self->nodes));

  qs_finding_group_set_expanded(self, !collapses);
  if (!collapses)
    on_finding_activated(self, 0);
}

static void
on_select_all(QsFindingGroup *self)
{
  qs_graph_view_select(self->session->view, self->nodes, self->session->state.cursor, TRUE);
}

/* Its root tensor, or its first node: a weight's name says little. */
static char *
name_finding(QsFindingGroup *self, const QsFinding *finding)
{
  const QsGraph *graph = self->inspection->model->graph;
  QsValue *tensor = qs_graph_value(graph, finding->tensor);
  const QsNode *node = finding->nodes->len > 0
                           ? qs_graph_node(graph, g_array_index(finding->nodes, QsHandle, 0))
                           : NULL;
  g_autofree char *name = node ? qs_format_node_name(node) : g_strdup(_("The whole model"));

  if (finding->saturation.wrong_share > 0)
    return g_strdup_printf("%s · %.2g%%", name, 100 * finding->saturation.wrong_share);
  if (tensor && !(node && qs_value_is_weight(tensor)))
    return qs_text_printable(qs_value_skip_qdq(tensor)->name);
  return g_steal_pointer(&name);
}

void
qs_finding_group_set_expanded(QsFindingGroup *self, gboolean expanded)
{
  if (expanded && !gtk_list_view_get_model(self->finding_view)) {
    GtkStringList *names = gtk_string_list_new(NULL);
    g_autoptr(GtkSelectionModel) model = NULL;

    for (guint i = 0; i < self->findings->len; i++)
      gtk_string_list_take(names, name_finding(self, finding_at(self, i)));
    model = GTK_SELECTION_MODEL(gtk_no_selection_new(G_LIST_MODEL(names)));
    gtk_list_view_set_model(self->finding_view, model);
    qs_append_repair_buttons(self->repair_buttons, self->findings, TRUE);
  }
  gtk_revealer_set_reveal_child(self->revealer, expanded);
  gtk_accessible_update_state(GTK_ACCESSIBLE(self->group_button), GTK_ACCESSIBLE_STATE_EXPANDED,
                              expanded, -1);
}

gboolean
qs_finding_group_get_expanded(QsFindingGroup *self)
{
  return gtk_revealer_get_reveal_child(self->revealer);
}

const char *
qs_finding_group_get_title(QsFindingGroup *self)
{
  return finding_at(self, 0)->title;
}

void
qs_finding_group_follow_selection(QsFindingGroup *self)
{
  qs_widget_set_class(GTK_WIDGET(self), "current",
                      gtk_bitset_contains(self->nodes, self->session->state.cursor));
}

int
qs_finding_group_compare(gconstpointer first, gconstpointer second)
{
  QsFindingGroup *a = *(QsFindingGroup *const *)first, *b = *(QsFindingGroup *const *)second;
  int by_harm = qs_finding_compare_harm(finding_at(a, 0), finding_at(b, 0));
  return by_harm != 0 ? by_harm : (a->cost_ms < b->cost_ms) - (a->cost_ms > b->cost_ms);
}

static gboolean
is_about_saturation(QsFindingGroup *self)
{
  return g_str_equal(finding_at(self, 0)->code, QS_SATURATION_CODE);
}

static void
measure_cost(QsFindingGroup *self)
{
  const QsState *state = &self->session->state;
  g_autoptr(GArray) nodes = qs_list_handles(self->nodes);
  gboolean is_blocked = FALSE;

  for (guint i = 0; i < nodes->len; i++)
    is_blocked |=
        self->inspection->nodes[g_array_index(nodes, QsHandle, i)].fusion == QS_FUSION_BLOCKED;
  if (!is_blocked || !state->profile || state->profile_is_stale || is_about_saturation(self))
    return;
  self->cost_ms = qs_profile_cost(state->profile, nodes).ms;
  self->cost_is_noise = qs_profile_cost(state->profile, nodes).is_noise;
}

static char *
describe_impact(QsFindingGroup *self)
{
  double percent = 0;

  for (guint i = 0; i < self->findings->len; i++)
    percent = MAX(percent, 100 * finding_at(self, i)->saturation.wrong_share);
  if (percent > 0)
    return g_strdup_printf(self->findings->len > 1 ? _("Up to %.*f%% of outputs wrong")
                                                   : _("%.*f%% of outputs wrong"),
                           percent >= 10 ? 0 : MAX(1, (int)-floor(log10(percent))), percent);
  if (isfinite(finding_at(self, 0)->harm_db)) {
    g_autofree char *left = qs_format_db(finding_at(self, 0)->harm_db, 1);
    /* Translators: %s is an SQNR. */
    return g_strdup_printf(_("Leaves %s"), left);
  }
  if (self->cost_ms > 0) {
    g_autofree char *time = qs_format_ms(self->cost_ms);
    /* Translators: %s is a time. */
    return g_strdup_printf(self->cost_is_noise ? _("Costs %s, within the noise") : _("Costs %s"),
                           time);
  }
  if (gtk_bitset_is_empty(self->nodes))
    return g_strdup(_("The whole model"));
  return qs_format_node_count(gtk_bitset_get_size(self->nodes));
}

/* Exact, if each finding that has repairs has an exact one. Returns: (nullable) */
static const char *
describe_repairs(QsFindingGroup *self)
{
  const char *text = NULL;

  for (guint i = 0; i < self->findings->len; i++) {
    const GPtrArray *repairs = finding_at(self, i)->repairs;
    gboolean has_exact = FALSE;
    gboolean is_lossy = TRUE;

    for (guint j = 0; j < repairs->len; j++) {
      has_exact |= ((const QsRepair *)repairs->pdata[j])->exact;
      is_lossy &= !isnan(((const QsRepair *)repairs->pdata[j])->loss_db);
    }
    if (has_exact)
      text = qs_finding_harmless_repair(finding_at(self, i)) ? _("exact repair")
                                                             : _("exact repair, slower");
    else if (repairs->len > 0)
      return is_lossy ? _("lossy repair") : _("repair changes values");
  }
  return text;
}

static char *
compose_subtitle(QsFindingGroup *self)
{
  g_autofree char *impact = describe_impact(self);
  gboolean is_long = finding_at(self, 0)->saturation.wrong_share > 0;

  return g_strjoin(is_long ? "\n" : " · ", impact, describe_repairs(self), NULL);
}

static void
qs_finding_group_finalize(GObject *object)
{
  QsFindingGroup *self = QS_FINDING_GROUP(object);

  g_object_unref(self->session);
  qs_inspection_unref(self->inspection);
  g_ptr_array_unref(self->findings);
  gtk_bitset_unref(self->nodes);
  G_OBJECT_CLASS(qs_finding_group_parent_class)->finalize(object);
}

static void
qs_finding_group_class_init(QsFindingGroupClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

  G_OBJECT_CLASS(klass)->finalize = qs_finding_group_finalize;
  gtk_widget_class_set_template_from_resource(widget_class, QS_RESOURCE("finding-group.ui"));
  gtk_widget_class_bind_template_child(widget_class, QsFindingGroup, group_button);
  gtk_widget_class_bind_template_child(widget_class, QsFindingGroup, title);
  gtk_widget_class_bind_template_child(widget_class, QsFindingGroup, subtitle);
  gtk_widget_class_bind_template_child(widget_class, QsFindingGroup, count);
  gtk_widget_class_bind_template_child(widget_class, QsFindingGroup, revealer);
  gtk_widget_class_bind_template_child(widget_class, QsFindingGroup, scroller);
  gtk_widget_class_bind_template_child(widget_class, QsFindingGroup, finding_view);
  gtk_widget_class_bind_template_child(widget_class, QsFindingGroup, select_button);
  gtk_widget_class_bind_template_child(widget_class, QsFindingGroup, lone_message);
  gtk_widget_class_bind_template_child(widget_class, QsFindingGroup, repair_buttons);
  gtk_widget_class_bind_template_callback(widget_class, on_clicked);
  gtk_widget_class_bind_template_callback(widget_class, on_finding_activated);
  gtk_widget_class_bind_template_callback(widget_class, on_select_all);
}

static void
qs_finding_group_init(QsFindingGroup *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  self->nodes = gtk_bitset_new_empty();
}

QsFindingGroup *
qs_finding_group_new(QsSession *session, GPtrArray *findings)
{
  QsFindingGroup *self = g_object_new(QS_TYPE_FINDING_GROUP, NULL);
  g_autofree char *severity = NULL;
  g_autofree char *subtitle = NULL;

  self->session = g_object_ref(session);
  self->inspection = qs_inspection_ref(session->state.inspection);
  self->findings = g_ptr_array_ref(findings);
  for (guint i = 0; i < findings->len; i++)
    add_nodes(self, finding_at(self, i), self->nodes);
  measure_cost(self);

  subtitle = compose_subtitle(self);
  severity = g_strconcat("severity-", qs_severity_name(finding_at(self, 0)->severity), NULL);
  gtk_widget_add_css_class(GTK_WIDGET(self), severity);
  qs_label_set_raw_text(self->title, qs_finding_group_get_title(self));
  gtk_label_set_text(self->subtitle, subtitle);
  qs_label_take_text(self->count, g_strdup_printf("%u", findings->len));
  gtk_widget_set_tooltip_text(GTK_WIDGET(self->count), _("Findings in this group"));
  gtk_widget_set_visible(GTK_WIDGET(self->select_button), findings->len > 1);
  /* A scroll bar would make a short list taller than its rows. */
  if (findings->len <= SHORT_LIST)
    gtk_scrolled_window_set_policy(self->scroller, GTK_POLICY_NEVER, GTK_POLICY_NEVER);
  gtk_accessible_update_property(GTK_ACCESSIBLE(self->group_button), GTK_ACCESSIBLE_PROPERTY_LABEL,
                                 gtk_label_get_text(self->title),
                                 GTK_ACCESSIBLE_PROPERTY_DESCRIPTION,
                                 gtk_label_get_text(self->subtitle), -1);
  qs_finding_group_follow_selection(self);
  return self;
}
