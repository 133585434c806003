#include "app/ui/graph-pane.h"

#include <glib/gi18n.h>

#include "app/ui/coloring.h"
#include "app/ui/format.h"
#include "app/ui/minimap.h"
#include "app/ui/widgets.h"

struct _QsGraphPane {
  QsPane parent_instance;
  QsCanvas *canvas;
  QsMinimap *minimap;
  GtkBox *legend;
  GtkMenuButton *coloring_button;
  GtkSearchEntry *search_entry;
  GtkLabel *search_count;
  GMenuModel *canvas_menu;

  GSimpleActionGroup *actions;
  QsColoring coloring;
  GArray *matches; /* of QsHandle */
  guint match;
};

G_DEFINE_FINAL_TYPE(QsGraphPane, qs_graph_pane, QS_TYPE_PANE)

static const struct {
  const char *name;
  const char *label;
} colorings[] = {
    [QS_COLOR_BY_FUSION] = {"fusion", N_("Colour: Fusion")},
    [QS_COLOR_BY_PRECISION] = {"precision", N_("Colour: Precision")},
    [QS_COLOR_BY_LATENCY] = {"latency", N_("Colour: Latency")},
    [QS_COLOR_BY_OWN_ERROR] = {"own-error", N_("Colour: Own Error")},
    [QS_COLOR_BY_ACCUMULATED_ERROR] = {"accumulated-error", N_("Colour: Accumulated")},
};

static void
repaint(QsGraphPane *self)
{
  const QsState *state = qs_pane_get_state(self);

  qs_canvas_show(self->canvas, qs_pane_get_session(self),
                 qs_coloring_build_look(self->coloring, state));
  qs_coloring_fill_legend(self->coloring, state, self->legend);
  gtk_menu_button_set_label(self->coloring_button, _(colorings[self->coloring].label));
}

static void
show_match_count(QsGraphPane *self)
{
  gboolean is_searching = *gtk_editable_get_text(GTK_EDITABLE(self->search_entry)) != '\0';
  guint count = self->matches->len;

  gtk_widget_set_child_visible(GTK_WIDGET(self->search_count), is_searching);
  qs_widget_set_class(GTK_WIDGET(self->search_entry), "error", is_searching && count == 0);
  qs_label_take_text(self->search_count,
                     /* Translators: which of the nodes that were found is shown. */
                     g_strdup_printf(_("%u of %u"), MIN(self->match + 1, count), count));
}

/* Nodes that are folded away are found only when no card is. */
static void
find_matches(QsGraphPane *self)
{
  const QsState *state = qs_pane_get_state(self);
  const char *text = gtk_editable_get_text(GTK_EDITABLE(self->search_entry));

  g_array_set_size(self->matches, 0);
  self->match = 0;
  for (int shown = TRUE; *text && shown >= FALSE && self->matches->len == 0; shown--)
    QS_FOR_EACH_NODE (node, state->model->graph)
      if (qs_diagram_shows(state->diagram, node->handle) == shown && qs_node_matches(node, text))
        g_array_append_val(self->matches, node->handle);
  show_match_count(self);
}

static void
step_match(QsGraphPane *self, int steps)
{
  guint count = self->matches->len;

  if (count == 0)
    return;
  self->match = (self->match + count + steps) % count;
  show_match_count(self);
  qs_session_select_one(qs_pane_get_session(self),
                        g_array_index(self->matches, QsHandle, self->match), TRUE);
}

static void
on_search_changed(QsGraphPane *self)
{
  find_matches(self);
  step_match(self, 0);
}

static void
on_next_match(QsGraphPane *self)
{
  step_match(self, 1);
}

static void
on_previous_match(QsGraphPane *self)
{
  step_match(self, -1);
}

static void
on_stop_search(QsGraphPane *self)
{
  gtk_editable_set_text(GTK_EDITABLE(self->search_entry), "");
  qs_graph_pane_focus(self);
}

static void
find(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  QsGraphPane *self = data;

  gtk_widget_grab_focus(GTK_WIDGET(self->search_entry));
  gtk_editable_select_region(GTK_EDITABLE(self->search_entry), 0, -1);
}

/* @steps: 0 for the actual size */
static void
zoom(GSimpleAction *action, GVariant *steps, gpointer data)
{
  QsCanvas *canvas = QS_GRAPH_PANE(data)->canvas;
  double factor = g_variant_get_int32(steps) > 0 ? QS_ZOOM_STEP : 1 / QS_ZOOM_STEP;

  qs_canvas_set_zoom(
      canvas, g_variant_get_int32(steps) ? qs_canvas_get_viewport(canvas)->zoom * factor : 1);
}

static void
fit(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  qs_canvas_fit(QS_GRAPH_PANE(data)->canvas);
}

static void
change_coloring(GSimpleAction *action, GVariant *name, gpointer data)
{
  QsGraphPane *self = data;

  for (QsColoring coloring = 0; coloring < G_N_ELEMENTS(colorings); coloring++)
    if (g_str_equal(colorings[coloring].name, g_variant_get_string(name, NULL)))
      self->coloring = coloring;
  g_simple_action_set_state(action, name);
  if (qs_pane_get_state(self)->model)
    repaint(self);
}

static void
qs_graph_pane_update(QsPane *pane, const QsState *state, guint changes)
{
  QsGraphPane *self = QS_GRAPH_PANE(pane);

  if (changes & (QS_CHANGE_DIAGRAM | QS_CHANGE_INSPECTION | QS_CHANGE_PROFILE | QS_CHANGE_PALETTE))
    repaint(self);
  else if (changes & QS_CHANGE_SELECTION)
    qs_canvas_update_selection(self->canvas);
  if (changes & QS_CHANGE_DIAGRAM)
    find_matches(self);
  if (changes & QS_CHANGE_MODEL)
    gtk_editable_set_text(GTK_EDITABLE(self->search_entry), "");
  if (changes & QS_CHANGE_REVEAL)
    qs_canvas_reveal_selection(self->canvas);
}

static void
qs_graph_pane_finalize(GObject *object)
{
  QsGraphPane *self = QS_GRAPH_PANE(object);

  g_object_unref(self->actions);
  g_array_unref(self->matches);
  G_OBJECT_CLASS(qs_graph_pane_parent_class)->finalize(object);
}

static void
qs_graph_pane_class_init(QsGraphPaneClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

  G_OBJECT_CLASS(klass)->finalize = qs_graph_pane_finalize;
  QS_PANE_CLASS(klass)->update = qs_graph_pane_update;
  g_type_ensure(QS_TYPE_CANVAS);
  g_type_ensure(QS_TYPE_MINIMAP);
  gtk_widget_class_set_template_from_resource(widget_class, QS_RESOURCE("graph-pane.ui"));
  gtk_widget_class_bind_template_child(widget_class, QsGraphPane, canvas);
  gtk_widget_class_bind_template_child(widget_class, QsGraphPane, minimap);
  gtk_widget_class_bind_template_child(widget_class, QsGraphPane, legend);
  gtk_widget_class_bind_template_child(widget_class, QsGraphPane, coloring_button);
  gtk_widget_class_bind_template_child(widget_class, QsGraphPane, search_entry);
  gtk_widget_class_bind_template_child(widget_class, QsGraphPane, search_count);
  gtk_widget_class_bind_template_child(widget_class, QsGraphPane, canvas_menu);
  gtk_widget_class_bind_template_callback(widget_class, on_search_changed);
  gtk_widget_class_bind_template_callback(widget_class, on_next_match);
  gtk_widget_class_bind_template_callback(widget_class, on_previous_match);
  gtk_widget_class_bind_template_callback(widget_class, on_stop_search);
}

static void
qs_graph_pane_init(QsGraphPane *self)
{
  static const GActionEntry entries[] = {
      {"find", find},
      {"zoom", zoom, "i"},
      {"fit", fit},
      {"coloring", NULL, "s", "'fusion'", change_coloring},
  };

  self->matches = g_array_new(FALSE, FALSE, sizeof(QsHandle));
  self->actions = g_simple_action_group_new();
  g_action_map_add_action_entries(G_ACTION_MAP(self->actions), entries, G_N_ELEMENTS(entries),
                                  self);
  gtk_widget_init_template(GTK_WIDGET(self));
  qs_minimap_set_canvas(self->minimap, self->canvas);
  qs_canvas_set_menu(self->canvas, self->canvas_menu);
}

GActionGroup *
qs_graph_pane_get_actions(QsGraphPane *self)
{
  return G_ACTION_GROUP(self->actions);
}

void
qs_graph_pane_focus(QsGraphPane *self)
{
  gtk_widget_grab_focus(GTK_WIDGET(self->canvas));
}
