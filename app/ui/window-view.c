/* The commands that change what the window shows, and no config. */
#include "app/ui/window-private.h"

static QsSession *
session_of(gpointer window)
{
  return QS_WINDOW(window)->session;
}

static void
select_all(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_select_all(session_of(window), FALSE);
}

static void
select_same_op(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_select_all(session_of(window), TRUE);
}

static void
select_scope(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_select_scope(session_of(window));
}

static void
toggle_folding(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  QsFolding folding = QS_WINDOW(window)->state->folding;
  gboolean *flag =
      g_str_equal(g_action_get_name(G_ACTION(action)), "fold") ? &folding.qdq : &folding.shapes;

  *flag = !*flag;
  qs_session_set_folding(session_of(window), &folding);
}

static void
collapse_scope(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  const QsState *state = QS_WINDOW(window)->state;

  qs_session_toggle_scope(
      session_of(window),
      qs_diagram_scope(state->diagram, qs_state_find_next_scope(state, TRUE))->path);
}

static void
collapse_all(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  const QsState *state = QS_WINDOW(window)->state;
  g_auto(GStrv) paths = qs_diagram_list_blocks(state->diagram);

  qs_session_set_folding(session_of(window),
                         &(QsFolding){state->folding.qdq, state->folding.shapes, paths});
}

static void
expand_all(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  const QsFolding *folding = &QS_WINDOW(window)->state->folding;
  qs_session_set_folding(session_of(window), &(QsFolding){folding->qdq, folding->shapes});
}

static void
compare_with_target(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_show_target(session_of(window));
}

static void
compare_with_reference(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_show_model(session_of(window), NULL);
}

static void
show_body(GSimpleAction *action, GVariant *index, gpointer window)
{
  const QsNode *node = qs_state_find_inspected(QS_WINDOW(window)->state);

  if (node)
    qs_session_show_body(session_of(window), node, g_variant_get_uint32(index));
}

static void
close_side(GSimpleAction *action, GVariant *parameter, gpointer window)
{
  qs_session_close_side(session_of(window),
                        g_str_equal(g_action_get_name(G_ACTION(action)), "side-back"));
}

static void
toggle_tensor(GSimpleAction *action, GVariant *place, gpointer window)
{
  QsPort port = {QS_WINDOW(window)->state->cursor};

  g_variant_get(place, "(bu)", &port.is_input, &port.slot);
  qs_session_toggle_tensor(session_of(window), port);
}

static void
toggle_visibility(GtkWidget *widget)
{
  gtk_widget_set_visible(widget, !gtk_widget_get_visible(widget));
}

static void
follow_visibility(GtkWidget *widget, GParamSpec *spec, GSimpleAction *action)
{
  g_simple_action_set_state(action, g_variant_new_boolean(gtk_widget_get_visible(widget)));
}

/* A GPropertyAction would keep the widget, and through it the window, alive. */
static void
add_visibility(QsWindow *self, const char *name, gpointer widget)
{
  g_autoptr(GSimpleAction) action = g_simple_action_new_stateful(
      name, NULL, g_variant_new_boolean(gtk_widget_get_visible(widget)));

  g_signal_connect_object(action, "activate", G_CALLBACK(toggle_visibility), widget,
                          G_CONNECT_SWAPPED);
  g_signal_connect_object(widget, "notify::visible", G_CALLBACK(follow_visibility), action,
                          G_CONNECT_DEFAULT);
  g_action_map_add_action(G_ACTION_MAP(self), G_ACTION(action));
}

void
qs_window_add_view_actions(QsWindow *self)
{
  static const GActionEntry entries[] = {
      {"select-all", select_all},
      {"select-same-op", select_same_op},
      {"select-scope", select_scope},
      {"fold", toggle_folding, NULL, "true"},
      {"fold-shapes", toggle_folding, NULL, "false"},
      {"collapse", collapse_scope},
      {"collapse-all", collapse_all},
      {"expand-all", expand_all},
      {"compare-target", compare_with_target},
      {"compare-reference", compare_with_reference},
      {"show-body", show_body, "u"},
      {"close-side", close_side},
      {"side-back", close_side},
      {"toggle-tensor", toggle_tensor, "(bu)"},
  };

  g_action_map_add_action_entries(G_ACTION_MAP(self), entries, G_N_ELEMENTS(entries), self);
  add_visibility(self, "show-side-bar", self->side_bar);
  add_visibility(self, "show-inspector", self->inspector);
  add_visibility(self, "show-profile", self->profile_pane);
}

void
qs_window_update_view_actions(QsWindow *self, gboolean has_model)
{
  const QsState *state = self->state;

  qs_window_enable(self, "select-same-op", has_model && state->cursor != QS_NO_HANDLE);
  qs_window_enable(self, "select-scope",
                   has_model && qs_state_find_next_scope(state, FALSE) != QS_NO_SCOPE);
  qs_window_enable(self, "collapse",
                   has_model && qs_state_find_next_scope(state, TRUE) != QS_NO_SCOPE);
  qs_window_enable(self, "collapse-all", has_model && state->diagram->scopes->len > 0);
  qs_window_enable(self, "expand-all",
                   has_model && state->folding.collapsed && *state->folding.collapsed);
  qs_window_enable(self, "compare-reference", has_model && state->options.reference);
  qs_window_enable(self, "close-side", state->side != NULL);
  qs_window_enable(self, "side-back", state->side != NULL);
  qs_window_set_state(self, "fold", g_variant_new_boolean(state->folding.qdq));
  qs_window_set_state(self, "fold-shapes", g_variant_new_boolean(state->folding.shapes));
}
