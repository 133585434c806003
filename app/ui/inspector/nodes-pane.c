#include "app/ui/inspector/nodes-pane.h"

#include <glib/gi18n.h>

#include "app/ui/widgets/node-list.h"
#include "app/ui/widgets/widgets.h"
#include "app/view/format.h"

struct _QsNodesPane {
  QsPane parent_instance;
  GtkEditable *filter_entry;
  GtkListView *node_view;
  GtkLabel *node_count;
  QsNodeList *nodes;
};

G_DEFINE_FINAL_TYPE(QsNodesPane, qs_nodes_pane, QS_TYPE_PANE)

/* The operator, a warning and the precision; the name below them. */
static GtkWidget *
create_row(const QsCellType *type)
{
  GtkWidget *row = gtk_box_new(GTK_ORIENTATION_VERTICAL, 1);
  GtkWidget *top = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 6);
  GtkWidget *op = qs_line_new("", "strong");

  gtk_widget_set_hexpand(op, TRUE);
  gtk_box_append(GTK_BOX(top), op);
  gtk_box_append(GTK_BOX(top), qs_line_new(_("! unfused"), "tiny warning"));
  gtk_box_append(GTK_BOX(top), g_object_new(GTK_TYPE_LABEL, "valign", GTK_ALIGN_CENTER, NULL));
  gtk_box_append(GTK_BOX(row), top);
  gtk_box_append(GTK_BOX(row), qs_line_new("", "dim tiny"));
  return row;
}

static void
fill_row(const QsCellType *type, GtkWidget *row, const QsState *state, QsHandle handle)
{
  const QsNode *node = qs_graph_node(state->model->graph, handle);
  QsNodeStatus status = state->inspection ? state->inspection->nodes[handle] : (QsNodeStatus){0};
  GtkWidget *op = gtk_widget_get_first_child(gtk_widget_get_first_child(row));
  GtkWidget *warning = gtk_widget_get_next_sibling(op);
  GtkWidget *badge = gtk_widget_get_next_sibling(warning);

  qs_label_set_raw_text(GTK_LABEL(op), node->op);
  qs_label_take_text(GTK_LABEL(gtk_widget_get_last_child(row)), qs_format_node_name(node));
  gtk_widget_set_visible(warning, status.fusion == QS_FUSION_BLOCKED);
  gtk_widget_set_visible(badge, status.precision != QS_PRECISION_KEEP);
  gtk_label_set_text(GTK_LABEL(badge), qs_precision_label(status.precision));
  gtk_widget_set_css_classes(badge,
                             (const char *[]){"badge", qs_precision_name(status.precision), NULL});
}

static void
show_count(QsNodesPane *self)
{
  guint count = g_list_model_get_n_items(G_LIST_MODEL(self->nodes));
  qs_label_take_text(self->node_count,
                     count > 0 ? qs_format_node_count(count) : g_strdup(_("No node matches")));
}

static void
on_filter_changed(QsNodesPane *self)
{
  qs_node_list_set_filter(self->nodes, gtk_editable_get_text(self->filter_entry));
  show_count(self);
}

static void
on_select_listed(QsNodesPane *self)
{
  gtk_selection_model_select_range(GTK_SELECTION_MODEL(self->nodes), 0,
                                   g_list_model_get_n_items(G_LIST_MODEL(self->nodes)), TRUE);
}

static void
qs_nodes_pane_update(QsPane *pane, const QsState *state, guint changes)
{
  QsNodesPane *self = QS_NODES_PANE(pane);

  qs_node_list_update(self->nodes, changes);
  if (changes & QS_CHANGE_MODEL)
    gtk_editable_set_text(self->filter_entry, "");
  if (changes & QS_CHANGE_DIAGRAM)
    show_count(self);
}

static void
qs_nodes_pane_class_init(QsNodesPaneClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

  QS_PANE_CLASS(klass)->update = qs_nodes_pane_update;
  gtk_widget_class_set_template_from_resource(widget_class, QS_RESOURCE("nodes-pane.ui"));
  gtk_widget_class_bind_template_child(widget_class, QsNodesPane, filter_entry);
  gtk_widget_class_bind_template_child(widget_class, QsNodesPane, node_view);
  gtk_widget_class_bind_template_child(widget_class, QsNodesPane, node_count);
  gtk_widget_class_bind_template_callback(widget_class, on_filter_changed);
  gtk_widget_class_bind_template_callback(widget_class, on_select_listed);
}

static void
qs_nodes_pane_init(QsNodesPane *self)
{
  static const QsCellType row_type = {create_row, fill_row};
  g_autoptr(GtkListItemFactory) factory = NULL;

  gtk_widget_init_template(GTK_WIDGET(self));
  self->nodes = qs_node_list_attach(QS_PANE(self), GTK_WIDGET(self->node_view), NULL);
  factory = qs_node_list_new_factory(self->nodes, &row_type);
  gtk_list_view_set_factory(self->node_view, factory);
}
