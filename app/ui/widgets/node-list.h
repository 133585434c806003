/* The nodes that have cards, as a list model whose selection is the session's. It holds handles,
 * and makes an object only for a row that is on screen. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_NODE_ITEM (qs_node_item_get_type())
G_DECLARE_FINAL_TYPE(QsNodeItem, qs_node_item, QS, NODE_ITEM, GObject)

QsHandle qs_node_item_get_handle(QsNodeItem *self);

#define QS_TYPE_NODE_LIST (qs_node_list_get_type())
G_DECLARE_FINAL_TYPE(QsNodeList, qs_node_list, QS, NODE_LIST, GObject)

typedef gboolean (*QsNodeTest)(const QsState *state, QsHandle node);

/* @pane shows the list and outlives its use. @view is its GtkListView or GtkColumnView, whose
 * sorter the list follows. @admits: (nullable). Returns: (transfer none): owned by @view */
QsNodeList *qs_node_list_attach(QsPane *pane, GtkWidget *view, QsNodeTest admits);

/* To be called with each update of the pane. */
void qs_node_list_update(QsNodeList *self, guint changes);
/* @text: as for qs_search_nodes() */
void qs_node_list_set_filter(QsNodeList *self, const char *text);

/* How one kind of cell is made and filled. */
typedef struct QsCellType QsCellType;
struct QsCellType {
  GtkWidget *(*create)(const QsCellType *type);
  void (*fill)(const QsCellType *type, GtkWidget *cell, const QsState *state, QsHandle node);
};

/* Its cells are filled again whenever results change. @type is static. Returns: (transfer full) */
GtkListItemFactory *qs_node_list_new_factory(QsNodeList *self, const QsCellType *type);
