#include "app/ui/graph/search-box.h"

#include <glib/gi18n.h>

#include "app/ui/widgets/widgets.h"
#include "app/view/search.h"

struct _QsSearchBox {
  QsPane parent_instance;
  GtkSearchEntry *search_entry;
  GtkButton *search_count;

  GArray *matches; /* of QsHandle */
  guint match;
};

G_DEFINE_FINAL_TYPE(QsSearchBox, qs_search_box, QS_TYPE_PANE)

static void
show_match_count(QsSearchBox *self)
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
find_matches(QsSearchBox *self)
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
step_match(QsSearchBox *self, int steps)
{
  guint count = self->matches->len;

  if (count == 0)
    return;
  self->match = (self->match + count + steps) % count;
  show_match_count(self);
  qs_graph_view_select_one(qs_pane_get_session(self)->view,
                           g_array_index(self->matches, QsHandle, self->match), TRUE);
}

static void
on_search_changed(QsSearchBox *self)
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
on_next_match(QsSearchBox *self)
{
  step_match(self, 1);
}

static void
on_previous_match(QsSearchBox *self)
{
  step_match(self, -1);
}

static void
on_stop_search(QsSearchBox *self)
{
  gtk_editable_set_text(GTK_EDITABLE(self->search_entry), "");
  gtk_widget_activate_action(GTK_WIDGET(self), "graph.focus", NULL);
}

void
qs_search_box_start(QsSearchBox *self)
{
  gtk_widget_grab_focus(GTK_WIDGET(self->search_entry));
  gtk_editable_select_region(GTK_EDITABLE(self->search_entry), 0, -1);
}

void
qs_search_box_select_matches(QsSearchBox *self)
{
  g_autoptr(GtkBitset) nodes = gtk_bitset_new_empty();

  find_matches(self);
  for (guint i = 0; i < self->matches->len; i++)
    gtk_bitset_add(nodes, g_array_index(self->matches, QsHandle, i));
  qs_graph_view_select(qs_pane_get_session(self)->view, nodes, qs_pane_get_state(self)->cursor,
                       FALSE);
}

static void
qs_search_box_update(QsPane *pane, const QsState *state, guint changes)
{
  QsSearchBox *self = QS_SEARCH_BOX(pane);

  if (changes & QS_CHANGE_MODEL)
    gtk_editable_set_text(GTK_EDITABLE(self->search_entry), "");
  if (changes & (QS_CHANGE_DIAGRAM | QS_CHANGE_INSPECTION))
    find_matches(self);
}

static void
qs_search_box_finalize(GObject *object)
{
  g_array_unref(QS_SEARCH_BOX(object)->matches);
  G_OBJECT_CLASS(qs_search_box_parent_class)->finalize(object);
}

static void
qs_search_box_class_init(QsSearchBoxClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

  G_OBJECT_CLASS(klass)->finalize = qs_search_box_finalize;
  QS_PANE_CLASS(klass)->update = qs_search_box_update;
  gtk_widget_class_set_template_from_resource(widget_class, QS_RESOURCE("search-box.ui"));
  gtk_widget_class_bind_template_child(widget_class, QsSearchBox, search_entry);
  gtk_widget_class_bind_template_child(widget_class, QsSearchBox, search_count);
  gtk_widget_class_bind_template_callback(widget_class, on_search_changed);
  gtk_widget_class_bind_template_callback(widget_class, on_next_match);
  gtk_widget_class_bind_template_callback(widget_class, on_previous_match);
  gtk_widget_class_bind_template_callback(widget_class, on_stop_search);
}

static void
qs_search_box_init(QsSearchBox *self)
{
  self->matches = g_array_new(FALSE, FALSE, sizeof(QsHandle));
  gtk_widget_init_template(GTK_WIDGET(self));
}
