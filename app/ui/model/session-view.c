/* What the diagram folds away, and the selection. */
#include "app/ui/model/session-private.h"

#include <glib/gi18n.h>

static gpointer
draw(const QsWorkInput *input, const QsJob *job, GError **error)
{
  return qs_diagram_new(input->model, &input->folding, job, error);
}

static guint
accept_diagram(QsSession *self, const QsWorkInput *input, gpointer diagram)
{
  gboolean reveals = self->reveals_after_layout;

  self->reveals_after_layout = FALSE;
  qs_diagram_unref(self->state.diagram);
  self->state.diagram = qs_diagram_ref(diagram);
  return QS_CHANGE_DIAGRAM | (reveals ? QS_CHANGE_REVEAL : 0);
}

static const QsWorkType layout_work = {
    .slot = QS_SLOT_LAYOUT,
    .run = draw,
    .free_result = (GDestroyNotify)qs_diagram_unref,
    .accept = accept_diagram,
    .failure = N_("Cannot Draw the Model"),
};

void
qs_session_set_folding(QsSession *self, const QsFolding *folding)
{
  G_GNUC_UNUSED g_auto(GStrv) old = self->state.folding.collapsed;

  self->state.folding = (QsFolding){folding->qdq, folding->shapes, g_strdupv(folding->collapsed)};
  qs_session_start(self, &layout_work, NULL);
  qs_session_renew_side(self);
  qs_session_emit_changed(self, QS_CHANGE_OPTIONS);
}

/* @opened: the paths to take out of the collapsed ones. @closed: (nullable): one to add */
static void
change_scopes(QsSession *self, GHashTable *opened, const char *closed)
{
  g_autoptr(GPtrArray) paths = g_ptr_array_new();
  QsFolding folding = self->state.folding;

  for (char **path = folding.collapsed; path && *path; path++)
    if (!g_hash_table_contains(opened, *path))
      g_ptr_array_add(paths, *path);
  g_ptr_array_add(paths, (gpointer)closed);
  g_ptr_array_add(paths, NULL);
  folding.collapsed = (GStrv)paths->pdata;
  qs_session_set_folding(self, &folding);
}

void
qs_session_toggle_scope(QsSession *self, const char *path)
{
  const char *const *collapsed = (const char *const *)self->state.folding.collapsed;
  g_autoptr(GHashTable) opened = g_hash_table_new(g_str_hash, g_str_equal);

  g_hash_table_add(opened, (gpointer)path);
  change_scopes(self, opened, collapsed && g_strv_contains(collapsed, path) ? NULL : path);
}

/* Unless the selection is all of a collapsed scope, its card cannot show what is meant. */
static void
open_scopes_of_cursor(QsSession *self)
{
  const QsState *state = &self->state;
  guint scope = state->diagram->scope_of_node[state->cursor];
  g_autoptr(GHashTable) opened = NULL;
  const QsCard *card;

  if (scope == QS_NO_SCOPE || qs_diagram_scope(state->diagram, scope)->card == QS_NO_CARD)
    return;
  card = qs_diagram_card(state->diagram, qs_diagram_scope(state->diagram, scope)->card);
  if (gtk_bitset_get_size(state->selection) >=
      qs_diagram_scope(state->diagram, card->scope)->n_nodes)
    return;
  opened = g_hash_table_new(g_str_hash, g_str_equal);
  for (; scope != QS_NO_SCOPE; scope = qs_diagram_scope(state->diagram, scope)->parent)
    g_hash_table_add(opened, (gpointer)qs_diagram_scope(state->diagram, scope)->path);
  self->reveals_after_layout = TRUE;
  change_scopes(self, opened, NULL);
}

GArray *
qs_list_handles(const GtkBitset *nodes)
{
  GArray *handles = g_array_new(FALSE, FALSE, sizeof(QsHandle));
  GtkBitsetIter iter;
  QsHandle node;

  for (gboolean more = gtk_bitset_iter_init_first(&iter, nodes, &node); more;
       more = gtk_bitset_iter_next(&iter, &node))
    g_array_append_val(handles, node);
  return handles;
}

void
qs_session_select(QsSession *self, const GtkBitset *nodes, QsHandle cursor, gboolean reveal)
{
  GtkBitset *selection = gtk_bitset_copy(nodes);

  gtk_bitset_unref(self->state.selection);
  self->state.selection = selection;
  if (!gtk_bitset_contains(selection, cursor))
    cursor = gtk_bitset_is_empty(selection) ? QS_NO_HANDLE : gtk_bitset_get_minimum(selection);
  self->state.cursor = cursor;
  self->state.side_cursor = QS_NO_HANDLE;
  qs_session_emit_changed(self, QS_CHANGE_SELECTION | (reveal ? QS_CHANGE_REVEAL : 0));
  if (reveal && cursor != QS_NO_HANDLE)
    open_scopes_of_cursor(self);
}

void
qs_session_select_one(QsSession *self, QsHandle node, gboolean reveal)
{
  g_autoptr(GtkBitset) nodes = gtk_bitset_new_empty();

  if (node != QS_NO_HANDLE)
    gtk_bitset_add(nodes, node);
  qs_session_select(self, nodes, node, reveal);
}

void
qs_session_select_all(QsSession *self, gboolean same_op)
{
  const QsState *state = &self->state;
  g_autoptr(GtkBitset) nodes = gtk_bitset_new_empty();
  g_autoptr(GHashTable) ops = g_hash_table_new(NULL, NULL);

  QS_FOR_EACH_NODE (node, state->model->graph)
    if (gtk_bitset_contains(state->selection, node->handle))
      g_hash_table_add(ops, (gpointer)node->op);
  QS_FOR_EACH_NODE (node, state->model->graph)
    if (qs_diagram_shows(state->diagram, node->handle) &&
        (!same_op || g_hash_table_contains(ops, node->op)))
      gtk_bitset_add(nodes, node->handle);
  qs_session_select(self, nodes, state->cursor, FALSE);
}

guint
qs_state_find_next_scope(const QsState *state, gboolean must_be_open)
{
  const QsDiagram *diagram = state->diagram;
  guint scope = state->cursor != QS_NO_HANDLE ? diagram->scope_of_node[state->cursor] : QS_NO_SCOPE;

  for (; scope != QS_NO_SCOPE; scope = qs_diagram_scope(diagram, scope)->parent)
    if (must_be_open
            ? qs_diagram_scope(diagram, scope)->card == QS_NO_CARD
            : qs_diagram_scope(diagram, scope)->n_nodes > gtk_bitset_get_size(state->selection))
      break;
  return scope;
}

void
qs_session_select_scope(QsSession *self)
{
  const QsState *state = &self->state;
  guint scope = qs_state_find_next_scope(state, FALSE);
  g_autoptr(GtkBitset) nodes = gtk_bitset_new_empty();

  if (scope == QS_NO_SCOPE)
    return;
  QS_FOR_EACH_NODE (node, state->model->graph)
    if (qs_diagram_shows(state->diagram, node->handle) &&
        qs_diagram_scope_holds(state->diagram, scope, state->diagram->scope_of_node[node->handle]))
      gtk_bitset_add(nodes, node->handle);
  qs_session_select(self, nodes, state->cursor, FALSE);
}

const QsNode *
qs_state_find_inspected(const QsState *state)
{
  if (state->side_cursor != QS_NO_HANDLE)
    return qs_graph_node(state->side->diagram->model->graph, state->side_cursor);
  return gtk_bitset_get_size(state->selection) == 1
             ? qs_graph_node(state->model->graph, state->cursor)
             : NULL;
}

QsScene
qs_state_get_scene(const QsState *state)
{
  return (QsScene){
      .diagram = state->diagram,
      .inspection = state->inspection,
      .profile = state->profile,
      .profile_is_stale = state->profile_is_stale,
      .imported = state->imported,
      .sensitivity = state->sensitivity,
      .sensitivity_is_stale = state->sensitivity_is_stale,
      .comparison = state->side ? state->side->comparison : NULL,
  };
}
