#include "app/ui/profile-table.h"

#include <glib/gi18n.h>
#include <math.h>

#include "app/ui/format.h"
#include "app/ui/widgets.h"
#include "core/graph/text.h"

typedef enum {
  SHOWS_ID,
  SHOWS_OP,
  SHOWS_PRECISION,
  SHOWS_LATENCY,
  SHOWS_SQNR,
  SHOWS_OWN_SQNR,
} Content;

typedef struct {
  QsCellType cell_type;
  const char *title;
  int width;
  Content content;
  QsRunKind run;
} Column;

static double
figure_of(const Column *column, const QsState *state, QsHandle node)
{
  const QsNodeProfile *profile = &state->profile->nodes[node];

  if (column->content == SHOWS_LATENCY)
    return qs_shown_latency(state, node, column->run);
  if (column->content == SHOWS_PRECISION)
    return profile->precision * (QS_PRECISION_INT8 + 1) + profile->ran;
  return column->content == SHOWS_SQNR ? profile->sqnr_db : profile->local_sqnr_db;
}

static const char *
name_of(const Column *column, const QsState *state, QsHandle handle)
{
  const QsNode *node = qs_graph_node(state->model->graph, handle);
  return column->content == SHOWS_ID ? node->id : node->op;
}

static GtkWidget *
create_cell(const QsCellType *type)
{
  Content content = ((const Column *)type)->content;
  GtkWidget *label = qs_line_new("", content >= SHOWS_LATENCY ? "numeric" : NULL);

  gtk_label_set_ellipsize(GTK_LABEL(label),
                          content == SHOWS_ID ? PANGO_ELLIPSIZE_START : PANGO_ELLIPSIZE_END);
  return label;
}

/* PyTorch ends every id alike, which would be all that a narrow column shows. */
static void
fill_id(GtkWidget *cell, const char *id)
{
  static const char ending[] = "_output_0";
  g_autofree char *text = qs_text_printable(id);

  gtk_widget_set_tooltip_text(cell, text);
  if (g_str_has_suffix(text, ending) && strlen(text) > strlen(ending))
    text[strlen(text) - strlen(ending)] = '\0';
  gtk_label_set_text(GTK_LABEL(cell), text);
}

static void
fill_precision(GtkWidget *cell, const QsNodeProfile *profile)
{
  qs_widget_set_class(cell, "warning",
                      profile->ran != profile->precision && profile->ran != QS_PRECISION_KEEP &&
                          profile->precision != QS_PRECISION_KEEP);
  qs_label_take_text(GTK_LABEL(cell),
                     g_strdup_printf("%s / %s", qs_precision_label(profile->precision),
                                     qs_precision_label(profile->ran)));
}

static void
fill_cell(const QsCellType *type, GtkWidget *cell, const QsState *state, QsHandle node)
{
  const Column *column = (const Column *)type;

  if (column->content == SHOWS_ID)
    fill_id(cell, name_of(column, state, node));
  else if (column->content == SHOWS_OP)
    qs_label_set_raw_text(GTK_LABEL(cell), name_of(column, state, node));
  else if (column->content == SHOWS_PRECISION)
    fill_precision(cell, &state->profile->nodes[node]);
  else if (column->content == SHOWS_LATENCY)
    qs_label_take_text(GTK_LABEL(cell), qs_format_ms(figure_of(column, state, node)));
  else
    qs_label_take_text(GTK_LABEL(cell), qs_format_db(figure_of(column, state, node), 1));
}

#define CELL                                                                                       \
  {                                                                                                \
    create_cell, fill_cell                                                                         \
  }

static const Column columns[] = {
    {CELL, N_("Node"), 100, SHOWS_ID},
    {CELL, N_("Op"), 66, SHOWS_OP},
    {CELL, N_("Asked / ran"), 88, SHOWS_PRECISION},
    {CELL, N_("Unfused"), 72, SHOWS_LATENCY, QS_RUN_UNFUSED},
    {CELL, N_("Target"), 72, SHOWS_LATENCY, QS_RUN_TARGET},
    {CELL, N_("Fused"), 72, SHOWS_LATENCY, QS_RUN_BUILTIN},
    {CELL, N_("SQNR"), 62, SHOWS_SQNR},
    {CELL, N_("Own"), 62, SHOWS_OWN_SQNR},
};

typedef struct {
  const Column *column;
  QsPane *pane;
} SortKey;

/* What was not measured comes after all that was. */
static int
compare_rows(gconstpointer a, gconstpointer b, gpointer data)
{
  const SortKey *key = data;
  const QsState *state = qs_pane_get_state(key->pane);
  QsHandle first = qs_node_item_get_handle((QsNodeItem *)a);
  QsHandle second = qs_node_item_get_handle((QsNodeItem *)b);
  double x, y;

  if (key->column->content <= SHOWS_OP)
    return strverscmp(name_of(key->column, state, first), name_of(key->column, state, second));
  x = figure_of(key->column, state, first);
  y = figure_of(key->column, state, second);
  if (isnan(x) || isnan(y))
    return !isnan(y) - !isnan(x);
  return (x > y) - (x < y);
}

QsNodeList *
qs_profile_table_set_up(QsPane *pane, GtkColumnView *view)
{
  QsNodeList *rows = qs_node_list_attach(pane, GTK_WIDGET(view));

  for (const Column *column = columns; column < columns + G_N_ELEMENTS(columns); column++) {
    g_autoptr(GtkColumnViewColumn) view_column = gtk_column_view_column_new(
        _(column->title), qs_node_list_new_factory(rows, &column->cell_type));
    g_autoptr(GtkSorter) sorter = GTK_SORTER(gtk_custom_sorter_new(
        compare_rows, g_memdup2(&(SortKey){column, pane}, sizeof(SortKey)), g_free));

    gtk_column_view_column_set_sorter(view_column, sorter);
    gtk_column_view_column_set_fixed_width(view_column, column->width);
    gtk_column_view_column_set_expand(view_column, column->content == SHOWS_ID);
    gtk_column_view_column_set_resizable(view_column, TRUE);
    gtk_column_view_append_column(view, view_column);
    if (column->content == SHOWS_LATENCY && column->run == QS_RUN_TARGET)
      gtk_column_view_sort_by_column(view, view_column, GTK_SORT_DESCENDING);
  }
  return rows;
}
