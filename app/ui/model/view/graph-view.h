/* The model's diagram: what it folds away, and what is selected in it. */
#pragma once

#include "app/ui/model/state.h"

typedef struct QsGraphView QsGraphView;

/* Returns: (transfer full) */
QsGraphView *qs_graph_view_new(const QsContext *context);
void qs_graph_view_free(QsGraphView *self);
void qs_graph_view_describe(const QsGraphView *self, QsState *state);
/* With the diagram of another model. */
void qs_graph_view_start_over(QsGraphView *self, QsDiagram *diagram, gboolean keeps_collapsed);

const QsFolding *qs_graph_view_get_folding(const QsGraphView *self);
void qs_graph_view_set_folding(QsGraphView *self, const QsFolding *folding);
void qs_graph_view_toggle_scope(QsGraphView *self, const char *path);

QsHandle qs_graph_view_get_cursor(const QsGraphView *self);
/* The innermost scope around the cursor that is open, or else that has more nodes than are
 * selected. Returns: it, or QS_NO_SCOPE */
guint qs_state_find_next_scope(const QsState *state, gboolean must_be_open);

/* @cursor: one of @nodes; anything else stands for the first */
void qs_graph_view_select(QsGraphView *self, const GtkBitset *nodes, QsHandle cursor,
                          gboolean reveal);
/* @node: QS_NO_HANDLE for none */
void qs_graph_view_select_one(QsGraphView *self, QsHandle node, gboolean reveal);
/* Every node that has a card; with @same_op only those with the operator of a selected one. */
void qs_graph_view_select_all(QsGraphView *self, gboolean same_op);
void qs_graph_view_select_scope(QsGraphView *self, guint scope);
