#include "app/ui/graph-pane.h"

#include <glib/gi18n.h>

#include "app/ui/glance-label.h"
#include "app/ui/minimap.h"
#include "app/ui/side-pane.h"
#include "app/ui/widgets.h"
#include "app/view/coloring.h"
#include "app/view/search.h"

struct _QsGraphPane {
  QsPane parent_instance;
  QsCanvas *canvas;
  QsMinimap *minimap;
  GtkBox *legend;
  GtkMenuButton *coloring_button;
  GtkSearchEntry *search_entry;
  GtkButton *search_count;
  GtkPaned *split;
  QsSidePane *side_pane;
  GMenuModel *canvas_menu;

  GSimpleActionGroup *actions;
  QsColoring coloring;
  QsColoring usual_coloring; /* while it compares */
  gboolean compares;
  GArray *matches; /* of QsHandle */
  guint match;
};

G_DEFINE_FINAL_TYPE(QsGraphPane, qs_graph_pane, QS_TYPE_PANE)

static const char *const coloring_labels[QS_N_COLORINGS] = {
    [QS_COLOR_BY_FUSION] = N_("Colour: Fusion"),
    [QS_COLOR_BY_PRECISION] = N_("Colour: Precision"),
    [QS_COLOR_BY_OPERATOR] = N_("Colour: Operator"),
    [QS_COLOR_BY_CHANGES] = N_("Colour: Changes"),
    [QS_COLOR_BY_IMPORTED_LATENCY] = N_("Colour: ORT’s Times"),
    [QS_COLOR_BY_LATENCY] = N_("Colour: Latency"),
    [QS_COLOR_BY_OWN_ERROR] = N_("Colour: Own Error"),
    [QS_COLOR_BY_ACCUMULATED_ERROR] = N_("Colour: Accumulated"),
    [QS_COLOR_BY_SENSITIVITY] = N_("Colour: Sensitivity"),
};

QsLook *
qs_graph_pane_build_look(QsGraphPane *self)
{
  QsScene scene = qs_state_get_scene(qs_pane_get_state(self));
  return qs_coloring_build_look(self->coloring, &scene, qs_palette_get());
}

static void
fill_legend(QsGraphPane *self, const QsState *state, const GArray *entries)
{
  QsScene scene = qs_state_get_scene(state);
  const char *hint = self->coloring == QS_COLOR_BY_SENSITIVITY
                         ? _("Measure the sensitivity to see these colours")
                     : self->coloring == QS_COLOR_BY_IMPORTED_LATENCY
                         ? _("Import ONNX Runtime’s profile to see these colours")
                         : _("Profile the model to see these colours");

  qs_box_clear(self->legend);
  for (guint i = 0; i < entries->len; i++) {
    const QsLegendEntry *entry = &g_array_index(entries, QsLegendEntry, i);
    gtk_box_append(self->legend, qs_legend_entry_new(entry->color, entry->text));
  }
  if (entries->len == 0)
    gtk_box_append(self->legend, qs_line_new(hint, "dim tiny"));
  else if (self->coloring >= QS_COLOR_BY_LATENCY && qs_coloring_is_stale(self->coloring, &scene))
    gtk_box_append(self->legend, qs_line_new(_("Outdated"), "tiny strong warning"));
}

static void
repaint(QsGraphPane *self)
{
  QsLook *look = qs_graph_pane_build_look(self);

  fill_legend(self, qs_pane_get_state(self), look->legend);
  qs_canvas_show(self->canvas, look);
  gtk_menu_button_set_label(self->coloring_button, _(coloring_labels[self->coloring]));
}

static void
on_picked(QsGraphPane *self, GtkBitset *nodes, QsHandle cursor, gboolean reveal)
{
  qs_session_select(qs_pane_get_session(self), nodes, cursor, reveal);
}

static void
on_opened(QsGraphPane *self, QsHandle node)
{
  qs_session_show_body(qs_pane_get_session(self),
                       qs_graph_node(qs_pane_get_state(self)->model->graph, node), 0);
}

static void
on_scope_toggled(QsGraphPane *self, const char *path)
{
  qs_session_toggle_scope(qs_pane_get_session(self), path);
}

static void
show_match_count(QsGraphPane *self)
{
  gboolean is_searching = *gtk_editable_get_text(GTK_EDITABLE(self->search_entry)) != '\0';
  guint count = self->matches->len;
  /* Translators: which of the nodes that were found is shown. */
  g_autofree char *text = g_strdup_printf(_("%u of %u"), MIN(self->match + 1, count), count);

  gtk_widget_set_visible(GTK_WIDGET(self->search_count), is_searching);
  qs_widget_set_class(GTK_WIDGET(self->search_entry), "error", is_searching && count == 0);
  gtk_button_set_label(self->search_count, text);
}

/* Nodes that are folded away are found only when no card is. */
static void
find_matches(QsGraphPane *self)
{
  const QsState *state = qs_pane_get_state(self);
  const char *text = gtk_editable_get_text(GTK_EDITABLE(self->search_entry));
  g_autoptr(GArray) found =
      *text ? qs_search_nodes(state->model->graph, state->inspection, text) : NULL;

  g_array_set_size(self->matches, 0);
  for (int shown = TRUE; found && shown >= FALSE && self->matches->len == 0; shown--)
    for (guint i = 0; i < found->len; i++)
      if (qs_diagram_shows(state->diagram, g_array_index(found, QsHandle, i)) == shown)
        g_array_append_val(self->matches, g_array_index(found, QsHandle, i));
  if (self->match >= self->matches->len)
    self->match = 0;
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
  /* It comes late, perhaps after all the matches were selected. */
  gboolean is_typing =
      gtk_widget_get_state_flags(GTK_WIDGET(self->search_entry)) & GTK_STATE_FLAG_FOCUS_WITHIN;

  self->match = 0;
  find_matches(self);
  if (is_typing)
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

static void
select_matches(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  QsGraphPane *self = data;
  g_autoptr(GtkBitset) nodes = gtk_bitset_new_empty();

  if (!qs_pane_get_state(self)->model)
    return;
  find_matches(self);
  for (guint i = 0; i < self->matches->len; i++)
    gtk_bitset_add(nodes, g_array_index(self->matches, QsHandle, i));
  qs_session_select(qs_pane_get_session(self), nodes, qs_pane_get_state(self)->cursor, FALSE);
  qs_graph_pane_focus(self);
}

/* Asking for the trace that is on turns it off. */
static void
trace(GSimpleAction *action, GVariant *name, gpointer data)
{
  QsGraphPane *self = data;
  g_autoptr(GVariant) current = g_action_get_state(G_ACTION(action));
  const char *direction = g_variant_equal(current, name) ? "" : g_variant_get_string(name, NULL);

  g_simple_action_set_state(action, g_variant_new_string(direction));
  g_simple_action_set_enabled(
      G_SIMPLE_ACTION(g_action_map_lookup_action(G_ACTION_MAP(self->actions), "select-traced")),
      *direction != '\0');
  qs_canvas_set_trace(self->canvas, !*direction                           ? QS_TRACE_NONE
                                    : g_str_equal(direction, "ancestors") ? QS_TRACE_ANCESTORS
                                                                          : QS_TRACE_DESCENDANTS);
}

static void
select_traced(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  g_autoptr(GtkBitset) nodes = qs_canvas_list_traced(QS_GRAPH_PANE(self)->canvas);
  qs_session_select(qs_pane_get_session(self), nodes, qs_pane_get_state(self)->cursor, FALSE);
}

/* The side's, while that has the keyboard. */
static QsCanvas *
active_canvas(QsGraphPane *self)
{
  QsCanvas *side = qs_side_pane_get_canvas(self->side_pane);
  return gtk_widget_is_focus(GTK_WIDGET(side)) ? side : self->canvas;
}

/* @steps: 0 for the actual size */
static void
zoom(GSimpleAction *action, GVariant *steps, gpointer data)
{
  QsCanvas *canvas = active_canvas(data);
  double factor = g_variant_get_int32(steps) > 0 ? QS_ZOOM_STEP : 1 / QS_ZOOM_STEP;

  qs_canvas_set_zoom(
      canvas, g_variant_get_int32(steps) ? qs_canvas_get_viewport(canvas)->zoom * factor : 1);
}

static void
fit(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  qs_canvas_fit(active_canvas(data));
}

static void
set_coloring(QsGraphPane *self, QsColoring coloring)
{
  GAction *action = g_action_map_lookup_action(G_ACTION_MAP(self->actions), "coloring");

  self->coloring = coloring;
  g_simple_action_set_state(G_SIMPLE_ACTION(action),
                            g_variant_new_string(qs_coloring_name(coloring)));
}

static void
change_coloring(GSimpleAction *action, GVariant *name, gpointer data)
{
  QsGraphPane *self = data;
  const QsState *state = qs_pane_get_state(self);
  QsColoring coloring;

  if (!state->model || !qs_coloring_parse(g_variant_get_string(name, NULL), &coloring))
    return;
  if (coloring == QS_COLOR_BY_CHANGES && !self->compares) {
    qs_session_show_target(qs_pane_get_session(self));
    return;
  }
  set_coloring(self, coloring);
  repaint(self);
}

/* A comparison brings its own colours, for as long as it is open. */
static void
follow_side(QsGraphPane *self, const QsSide *side)
{
  gboolean compares = side && side->comparison;

  if (compares && !self->compares) {
    self->usual_coloring = self->coloring;
    set_coloring(self, QS_COLOR_BY_CHANGES);
  } else if (!compares && self->coloring == QS_COLOR_BY_CHANGES) {
    set_coloring(self, self->usual_coloring);
  }
  self->compares = compares;
  if (side && !gtk_widget_get_visible(GTK_WIDGET(self->side_pane)))
    gtk_paned_set_position(self->split, gtk_widget_get_width(GTK_WIDGET(self->split)) / 2);
  if (!side && gtk_widget_get_focus_child(GTK_WIDGET(self->side_pane)))
    qs_graph_pane_focus(self);
  gtk_widget_set_visible(GTK_WIDGET(self->side_pane), side != NULL);
}

static void
qs_graph_pane_update(QsPane *pane, const QsState *state, guint changes)
{
  QsGraphPane *self = QS_GRAPH_PANE(pane);

  if (changes & QS_CHANGE_SIDE)
    follow_side(self, state->side);
  if (changes & QS_CHANGE_IMPORT)
    set_coloring(self, QS_COLOR_BY_IMPORTED_LATENCY);
  if (changes & QS_CHANGE_FRESH && changes & QS_CHANGE_SENSITIVITY && !state->sensitivity_is_stale)
    set_coloring(self, QS_COLOR_BY_SENSITIVITY);
  if (changes & (QS_CHANGE_DIAGRAM | QS_CHANGE_INSPECTION | QS_CHANGE_PROFILE | QS_CHANGE_PALETTE |
                 QS_CHANGE_SENSITIVITY | QS_CHANGE_SIDE))
    repaint(self);
  if (changes & QS_CHANGE_SELECTION)
    qs_canvas_select(self->canvas, state->selection, state->cursor);
  if (changes & (QS_CHANGE_DIAGRAM | QS_CHANGE_INSPECTION))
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
  g_type_ensure(QS_TYPE_GLANCE_LABEL);
  g_type_ensure(QS_TYPE_MINIMAP);
  g_type_ensure(QS_TYPE_SIDE_PANE);
  gtk_widget_class_set_template_from_resource(widget_class, QS_RESOURCE("graph-pane.ui"));
  gtk_widget_class_bind_template_child(widget_class, QsGraphPane, canvas);
  gtk_widget_class_bind_template_child(widget_class, QsGraphPane, minimap);
  gtk_widget_class_bind_template_child(widget_class, QsGraphPane, legend);
  gtk_widget_class_bind_template_child(widget_class, QsGraphPane, coloring_button);
  gtk_widget_class_bind_template_child(widget_class, QsGraphPane, search_entry);
  gtk_widget_class_bind_template_child(widget_class, QsGraphPane, search_count);
  gtk_widget_class_bind_template_child(widget_class, QsGraphPane, canvas_menu);
  gtk_widget_class_bind_template_child(widget_class, QsGraphPane, split);
  gtk_widget_class_bind_template_child(widget_class, QsGraphPane, side_pane);
  gtk_widget_class_bind_template_callback(widget_class, on_picked);
  gtk_widget_class_bind_template_callback(widget_class, on_opened);
  gtk_widget_class_bind_template_callback(widget_class, on_scope_toggled);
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
      {"select-matches", select_matches},
      {"trace", trace, "s", "''"},
      {"select-traced", select_traced},
      {"coloring", NULL, "s", "'fusion'", change_coloring},
  };

  self->matches = g_array_new(FALSE, FALSE, sizeof(QsHandle));
  self->actions = g_simple_action_group_new();
  g_action_map_add_action_entries(G_ACTION_MAP(self->actions), entries, G_N_ELEMENTS(entries),
                                  self);
  g_simple_action_set_enabled(
      G_SIMPLE_ACTION(g_action_map_lookup_action(G_ACTION_MAP(self->actions), "select-traced")),
      FALSE);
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
