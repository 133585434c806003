#include "app/ui/model/view/graph-view.h"

#include <glib/gi18n.h>

struct QsGraphView {
  QsContext context;
  QsFolding folding;
  QsDiagram *diagram; /* (nullable) */
  GtkBitset *selection;
  QsHandle cursor;
  gboolean reveals_after_layout;
};

QsGraphView *
qs_graph_view_new(const QsContext *context)
{
  return g_memdup2(
      &(QsGraphView){*context, {.qdq = TRUE}, NULL, gtk_bitset_new_empty(), QS_NO_HANDLE},
      sizeof(QsGraphView));
}

void
qs_graph_view_free(QsGraphView *self)
{
  g_strfreev(self->folding.collapsed);
  g_clear_pointer(&self->diagram, qs_diagram_unref);
  gtk_bitset_unref(self->selection);
  g_free(self);
}

void
qs_graph_view_describe(const QsGraphView *self, QsState *state)
{
  state->diagram = self->diagram;
  state->folding = self->folding;
  state->selection = self->selection;
  state->cursor = self->cursor;
}

const QsFolding *
qs_graph_view_get_folding(const QsGraphView *self)
{
  return &self->folding;
}

QsHandle
qs_graph_view_get_cursor(const QsGraphView *self)
{
  return self->cursor;
}

static void
accept_diagram(gpointer owner, const QsTask *task, gpointer diagram)
{
  QsGraphView *self = owner;

  g_clear_pointer(&self->diagram, qs_diagram_unref);
  self->diagram = qs_diagram_ref(diagram);
  qs_notify(self->context.notifier,
            QS_CHANGE_DIAGRAM | (self->reveals_after_layout ? QS_CHANGE_REVEAL : 0));
  self->reveals_after_layout = FALSE;
}

void
qs_graph_view_start_over(QsGraphView *self, QsDiagram *diagram, gboolean keeps_collapsed)
{
  if (!keeps_collapsed)
    g_clear_pointer(&self->folding.collapsed, g_strfreev);
  gtk_bitset_remove_all(self->selection);
  self->cursor = QS_NO_HANDLE;
  self->reveals_after_layout = FALSE;
  accept_diagram(self, NULL, diagram);
}

static gpointer
draw(const QsTask *task, const QsJob *job, GError **error)
{
  return qs_diagram_new(task->project.model, task->request, job, error);
}

static void
free_folding(gpointer folding)
{
  g_strfreev(((QsFolding *)folding)->collapsed);
  g_free(folding);
}

static const QsJobType layout_job = {
    .run = draw,
    .accept = accept_diagram,
    .free_result = (GDestroyNotify)qs_diagram_unref,
    .free_request = free_folding,
    .failure = N_("Cannot Draw the Model"),
};

void
qs_graph_view_set_folding(QsGraphView *self, const QsFolding *folding)
{
  G_GNUC_UNUSED g_auto(GStrv) old = self->folding.collapsed; /* which @folding may borrow */
  QsFolding asked = {folding->qdq, folding->shapes, g_strdupv(folding->collapsed)};

  self->folding = (QsFolding){asked.qdq, asked.shapes, g_strdupv(asked.collapsed)};
  qs_jobs_start(self->context.jobs, &layout_job, self, NULL, g_memdup2(&asked, sizeof asked));
  qs_notify(self->context.notifier, QS_CHANGE_FOLDING);
}

/* @opened: the paths to take out of the collapsed ones. @closed: (nullable): one to add */
static void
change_scopes(QsGraphView *self, GHashTable *opened, const char *closed)
{
  g_autoptr(GPtrArray) paths = g_ptr_array_new();
  QsFolding folding = self->folding;

  for (char **path = folding.collapsed; path && *path; path++)
    if (!g_hash_table_contains(opened, *path))
      g_ptr_array_add(paths, *path);
  g_ptr_array_add(paths, (gpointer)closed);
  g_ptr_array_add(paths, NULL);
  folding.collapsed = (GStrv)paths->pdata;
  qs_graph_view_set_folding(self, &folding);
}

void
qs_graph_view_toggle_scope(QsGraphView *self, const char *path)
{
  const char *const *collapsed = (const char *const *)self->folding.collapsed;
  g_autoptr(GHashTable) opened = g_hash_table_new(g_str_hash, g_str_equal);

  g_hash_table_add(opened, (gpointer)path);
  change_scopes(self, opened, collapsed && g_strv_contains(collapsed, path) ? NULL : path);
}

/* Unless the selection is all of a collapsed scope, its card cannot show what is meant. */
static void
open_scopes_of_cursor(QsGraphView *self)
{
  guint scope = self->diagram->scope_of_node[self->cursor];
  g_autoptr(GHashTable) opened = NULL;
  const QsCard *card;

  if (scope == QS_NO_SCOPE || qs_diagram_scope(self->diagram, scope)->card == QS_NO_CARD)
    return;
  card = qs_diagram_card(self->diagram, qs_diagram_scope(self->diagram, scope)->card);
  if (gtk_bitset_get_size(self->selection) >= qs_diagram_scope(self->diagram, card->scope)->n_nodes)
    return;
  opened = g_hash_table_new(g_str_hash, g_str_equal);
  for (; scope != QS_NO_SCOPE; scope = qs_diagram_scope(self->diagram, scope)->parent)
    g_hash_table_add(opened, (gpointer)qs_diagram_scope(self->diagram, scope)->path);
  self->reveals_after_layout = TRUE;
  change_scopes(self, opened, NULL);
}

void
qs_graph_view_select(QsGraphView *self, const GtkBitset *nodes, QsHandle cursor, gboolean reveal)
{
  GtkBitset *selection = gtk_bitset_copy(nodes);

  gtk_bitset_unref(self->selection);
  self->selection = selection;
  if (!gtk_bitset_contains(selection, cursor))
    cursor = gtk_bitset_is_empty(selection) ? QS_NO_HANDLE : gtk_bitset_get_minimum(selection);
  self->cursor = cursor;
  qs_notify(self->context.notifier, QS_CHANGE_SELECTION | (reveal ? QS_CHANGE_REVEAL : 0));
  if (reveal && cursor != QS_NO_HANDLE)
    open_scopes_of_cursor(self);
}

void
qs_graph_view_select_one(QsGraphView *self, QsHandle node, gboolean reveal)
{
  g_autoptr(GtkBitset) nodes = gtk_bitset_new_empty();

  if (node != QS_NO_HANDLE)
    gtk_bitset_add(nodes, node);
  qs_graph_view_select(self, nodes, node, reveal);
}

void
qs_graph_view_select_all(QsGraphView *self, gboolean same_op)
{
  g_autoptr(GtkBitset) nodes = gtk_bitset_new_empty();
  g_autoptr(GHashTable) ops = g_hash_table_new(NULL, NULL);

  QS_FOR_EACH_NODE (node, self->context.project->model->graph)
    if (gtk_bitset_contains(self->selection, node->handle))
      g_hash_table_add(ops, (gpointer)node->op);
  QS_FOR_EACH_NODE (node, self->context.project->model->graph)
    if (qs_diagram_shows(self->diagram, node->handle) &&
        (!same_op || g_hash_table_contains(ops, node->op)))
      gtk_bitset_add(nodes, node->handle);
  qs_graph_view_select(self, nodes, self->cursor, FALSE);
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
qs_graph_view_select_scope(QsGraphView *self, guint scope)
{
  g_autoptr(GtkBitset) nodes = gtk_bitset_new_empty();

  QS_FOR_EACH_NODE (node, self->context.project->model->graph)
    if (qs_diagram_shows(self->diagram, node->handle) &&
        qs_diagram_scope_holds(self->diagram, scope, self->diagram->scope_of_node[node->handle]))
      gtk_bitset_add(nodes, node->handle);
  qs_graph_view_select(self, nodes, self->cursor, FALSE);
}
