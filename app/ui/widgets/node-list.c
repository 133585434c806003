#include "app/ui/widgets/node-list.h"

#include "app/view/search.h"

struct _QsNodeItem {
  GObject parent_instance;
  QsHandle handle;
};

G_DEFINE_FINAL_TYPE(QsNodeItem, qs_node_item, G_TYPE_OBJECT)

static void
qs_node_item_class_init(QsNodeItemClass *klass)
{
}

static void
qs_node_item_init(QsNodeItem *self)
{
}

QsHandle
qs_node_item_get_handle(QsNodeItem *self)
{
  return self->handle;
}

struct _QsNodeList {
  GObject parent_instance;
  QsPane *pane;
  GtkWidget *view;
  GtkSorter *sorter; /* (nullable): the view's */
  char *filter;
  QsNodeTest admits; /* (nullable) */
  GArray *handles;
  GHashTable *cells; /* from each bound GtkListItem to its QsCellType */
  guint wanted_row;
  int frames_to_wait;
  guint scroll_callback;
  gboolean is_selecting; /* the change comes from this list */
};

static void list_model_init(GListModelInterface *iface);
static void selection_model_init(GtkSelectionModelInterface *iface);

G_DEFINE_FINAL_TYPE_WITH_CODE(QsNodeList, qs_node_list, G_TYPE_OBJECT,
                              G_IMPLEMENT_INTERFACE(G_TYPE_LIST_MODEL, list_model_init)
                                  G_IMPLEMENT_INTERFACE(GTK_TYPE_SELECTION_MODEL,
                                                        selection_model_init))

static QsHandle
handle_at(QsNodeList *self, guint position)
{
  return position < self->handles->len ? g_array_index(self->handles, QsHandle, position)
                                       : QS_NO_HANDLE;
}

static GType
get_item_type(GListModel *model)
{
  return QS_TYPE_NODE_ITEM;
}

static guint
get_n_items(GListModel *model)
{
  return QS_NODE_LIST(model)->handles->len;
}

static gpointer
get_item(GListModel *model, guint position)
{
  QsNodeItem *item;

  if (position >= get_n_items(model))
    return NULL;
  item = g_object_new(QS_TYPE_NODE_ITEM, NULL);
  item->handle = handle_at(QS_NODE_LIST(model), position);
  return item;
}

static void
list_model_init(GListModelInterface *iface)
{
  iface->get_item_type = get_item_type;
  iface->get_n_items = get_n_items;
  iface->get_item = get_item;
}

static gboolean
is_selected(GtkSelectionModel *model, guint position)
{
  QsNodeList *self = QS_NODE_LIST(model);
  return gtk_bitset_contains(qs_pane_get_state(self->pane)->selection, handle_at(self, position));
}

static gboolean
set_selection(GtkSelectionModel *model, GtkBitset *selected, GtkBitset *mask)
{
  QsNodeList *self = QS_NODE_LIST(model);
  const QsState *state = qs_pane_get_state(self->pane);
  /* What replaces the whole list's selection also drops the nodes that the list leaves out. */
  g_autoptr(GtkBitset) nodes = gtk_bitset_get_size(mask) >= self->handles->len
                                   ? gtk_bitset_new_empty()
                                   : gtk_bitset_copy(state->selection);
  QsHandle cursor = state->cursor;

  for (guint i = self->handles->len; i-- > 0;) {
    if (!gtk_bitset_contains(mask, i))
      continue;
    if (gtk_bitset_contains(selected, i)) {
      cursor = handle_at(self, i);
      gtk_bitset_add(nodes, cursor);
    } else {
      gtk_bitset_remove(nodes, handle_at(self, i));
    }
  }
  self->is_selecting = TRUE;
  qs_graph_view_select(qs_pane_get_session(self->pane)->view, nodes, cursor, TRUE);
  self->is_selecting = FALSE;
  return TRUE;
}

static void
selection_model_init(GtkSelectionModelInterface *iface)
{
  iface->is_selected = is_selected;
  iface->set_selection = set_selection;
}

typedef struct {
  GtkSorter *sorter;
  QsNodeItem *first;
  QsNodeItem *second;
} Comparison;

static int
compare_handles(gconstpointer a, gconstpointer b, gpointer data)
{
  Comparison *comparison = data;

  comparison->first->handle = *(const QsHandle *)a;
  comparison->second->handle = *(const QsHandle *)b;
  return gtk_sorter_compare(comparison->sorter, comparison->first, comparison->second);
}

static GArray *
list_nodes(QsNodeList *self)
{
  const QsState *state = qs_pane_get_state(self->pane);
  GArray *handles = g_array_new(FALSE, FALSE, sizeof(QsHandle));
  g_autoptr(GArray) found =
      qs_search_nodes(state->model->graph, state->inspection, self->filter ? self->filter : "");
  g_autoptr(QsNodeItem) first = g_object_new(QS_TYPE_NODE_ITEM, NULL);
  g_autoptr(QsNodeItem) second = g_object_new(QS_TYPE_NODE_ITEM, NULL);

  for (guint i = 0; i < found->len; i++) {
    QsHandle node = g_array_index(found, QsHandle, i);

    if (qs_diagram_shows(state->diagram, node) && (!self->admits || self->admits(state, node)))
      g_array_append_val(handles, node);
  }
  if (self->sorter)
    g_array_sort_with_data(handles, compare_handles, &(Comparison){self->sorter, first, second});
  return handles;
}

/* In GTK 4.8 a list that scrolls before its rows are measured may be left with only one. */
static gboolean
scroll_once_measured(GtkWidget *view, GdkFrameClock *clock, gpointer data)
{
  QsNodeList *self = data;
  GtkWidget *list = view;

  if (self->frames_to_wait-- > 0)
    return G_SOURCE_CONTINUE;
  /* A column view keeps its rows in a list view, which has the action. */
  if (!GTK_IS_LIST_VIEW(list))
    for (list = gtk_widget_get_first_child(list); list && !GTK_IS_LIST_VIEW(list);)
      list = gtk_widget_get_next_sibling(list);
  if (list && self->wanted_row < self->handles->len)
    gtk_widget_activate_action(list, "list.scroll-to-item", "u", self->wanted_row);
  self->scroll_callback = 0;
  return G_SOURCE_REMOVE;
}

static void
scroll_to(QsNodeList *self, guint position)
{
  self->wanted_row = position;
  self->frames_to_wait = 1;
  if (!self->scroll_callback)
    self->scroll_callback = gtk_widget_add_tick_callback(self->view, scroll_once_measured,
                                                         g_object_ref(self), g_object_unref);
}

static void
refill(QsNodeList *self)
{
  g_autoptr(GArray) old = self->handles;

  self->handles = list_nodes(self);
  if (old->len == self->handles->len &&
      (old->len == 0 || memcmp(old->data, self->handles->data, old->len * sizeof(QsHandle)) == 0))
    return;
  g_list_model_items_changed(G_LIST_MODEL(self), 0, old->len, self->handles->len);
  scroll_to(self, 0);
}

static void
fill_cell(gpointer list_item, gpointer data, gpointer list)
{
  const QsCellType *type = data;

  type->fill(type, gtk_list_item_get_child(list_item), qs_pane_get_state(QS_NODE_LIST(list)->pane),
             QS_NODE_ITEM(gtk_list_item_get_item(list_item))->handle);
}

static void
follow_selection(QsNodeList *self)
{
  QsHandle cursor = qs_pane_get_state(self->pane)->cursor;

  if (self->handles->len > 0)
    gtk_selection_model_selection_changed(GTK_SELECTION_MODEL(self), 0, self->handles->len);
  for (guint i = 0; !self->is_selecting && i < self->handles->len; i++)
    if (handle_at(self, i) == cursor)
      scroll_to(self, i);
}

void
qs_node_list_update(QsNodeList *self, guint changes)
{
  const guint results = QS_CHANGE_DIAGRAM | QS_CHANGE_PROFILE | QS_CHANGE_SENSITIVITY;

  if (changes & results || (changes & QS_CHANGE_INSPECTION && self->filter))
    refill(self);
  if (changes & (results | QS_CHANGE_INSPECTION))
    g_hash_table_foreach(self->cells, fill_cell, self);
  if (changes & QS_CHANGE_SELECTION)
    follow_selection(self);
}

void
qs_node_list_set_filter(QsNodeList *self, const char *text)
{
  g_free(self->filter);
  self->filter = g_strdup(text);
  refill(self);
}

static const QsCellType *
cell_type_of(GtkListItemFactory *factory)
{
  return g_object_get_data(G_OBJECT(factory), "cell-type");
}

static void
on_setup(GtkListItemFactory *factory, GtkListItem *item, QsNodeList *self)
{
  gtk_list_item_set_child(item, cell_type_of(factory)->create(cell_type_of(factory)));
}

static void
on_bind(GtkListItemFactory *factory, GtkListItem *item, QsNodeList *self)
{
  g_hash_table_insert(self->cells, item, (gpointer)cell_type_of(factory));
  fill_cell(item, (gpointer)cell_type_of(factory), self);
}

static void
on_unbind(GtkListItemFactory *factory, GtkListItem *item, QsNodeList *self)
{
  g_hash_table_remove(self->cells, item);
}

GtkListItemFactory *
qs_node_list_new_factory(QsNodeList *self, const QsCellType *type)
{
  GtkListItemFactory *factory = gtk_signal_list_item_factory_new();

  g_object_set_data(G_OBJECT(factory), "cell-type", (gpointer)type);
  g_signal_connect_object(factory, "setup", G_CALLBACK(on_setup), self, G_CONNECT_DEFAULT);
  g_signal_connect_object(factory, "bind", G_CALLBACK(on_bind), self, G_CONNECT_DEFAULT);
  g_signal_connect_object(factory, "unbind", G_CALLBACK(on_unbind), self, G_CONNECT_DEFAULT);
  return factory;
}

/* A column view also changes its sorter while it is being built and taken apart. */
static void
on_sorter_changed(QsNodeList *self)
{
  if (gtk_widget_get_mapped(self->view))
    refill(self);
}

static void
qs_node_list_finalize(GObject *object)
{
  QsNodeList *self = QS_NODE_LIST(object);

  g_free(self->filter);
  g_array_unref(self->handles);
  g_hash_table_unref(self->cells);
  G_OBJECT_CLASS(qs_node_list_parent_class)->finalize(object);
}

static void
qs_node_list_class_init(QsNodeListClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = qs_node_list_finalize;
}

static void
qs_node_list_init(QsNodeList *self)
{
  self->handles = g_array_new(FALSE, FALSE, sizeof(QsHandle));
  self->cells = g_hash_table_new(NULL, NULL);
}

QsNodeList *
qs_node_list_attach(QsPane *pane, GtkWidget *view, QsNodeTest admits)
{
  g_autoptr(QsNodeList) self = g_object_new(QS_TYPE_NODE_LIST, NULL);
  GtkEventController *keys = gtk_shortcut_controller_new();

  /* The view would take it for “select nothing”. */
  gtk_event_controller_set_propagation_phase(keys, GTK_PHASE_CAPTURE);
  gtk_shortcut_controller_add_shortcut(
      GTK_SHORTCUT_CONTROLLER(keys),
      gtk_shortcut_new(gtk_shortcut_trigger_parse_string("<Control><Shift>a"),
                       gtk_named_action_new("win.select-same-op")));
  self->pane = pane;
  self->view = view;
  self->admits = admits;
  if (GTK_IS_COLUMN_VIEW(view)) {
    self->sorter = gtk_column_view_get_sorter(GTK_COLUMN_VIEW(view));
    g_signal_connect_object(self->sorter, "changed", G_CALLBACK(on_sorter_changed), self,
                            G_CONNECT_SWAPPED);
  }
  g_object_set(view, "model", self, NULL);
  gtk_widget_add_controller(view, keys);
  return self;
}
