#include "app/cli/table.h"

#include "app/cli/terminal.h"

#include <glib/gi18n-lib.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define GAP 2
#define MIN_TEXT_WIDTH 12
/* Keeps one odd name from pushing every row off the screen. */
#define MAX_INNER_WIDTH 28

struct QsTable {
  const char *alignments;
  guint n_columns;
  guint *widths;
  GPtrArray *cells; /* of strings */
};

QsTable *
qs_table_new(const char *alignments, ...)
{
  QsTable *table = g_new(QsTable, 1);
  guint n_columns = strlen(alignments);
  *table = (QsTable){alignments, n_columns, g_new0(guint, n_columns),
                     g_ptr_array_new_with_free_func(g_free)};

  va_list titles;
  va_start(titles, alignments);
  for (guint i = 0; i < n_columns; i++)
    qs_table_add(table, "%s", va_arg(titles, const char *));
  va_end(titles);
  return table;
}

void
qs_table_free(QsTable *table)
{
  g_ptr_array_unref(table->cells);
  g_free(table->widths);
  g_free(table);
}

void
qs_table_add(QsTable *table, const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = qs_text_vformat(format, arguments);
  va_end(arguments);

  guint column = table->cells->len % table->n_columns;
  char *cell = qs_text_shorten(text, column + 1 < table->n_columns ? MAX_INNER_WIDTH : G_MAXUINT);
  table->widths[column] = MAX(table->widths[column], qs_text_width(cell));
  g_ptr_array_add(table->cells, cell);
}

/* Narrows columns of text, the last one first, until the table fits the terminal.
 * Returns: (transfer full): the width of each column */
static guint *
fit_widths(const QsTable *table)
{
  guint *widths = g_memdup2(table->widths, table->n_columns * sizeof *widths);
  guint room = qs_terminal_width(STDOUT_FILENO);
  guint used = 0;

  for (guint column = 0; column < table->n_columns; column++)
    used += GAP + widths[column];
  for (guint column = table->n_columns; column-- > 0 && room > 0 && used > room;) {
    if (table->alignments[column] == 'r' || widths[column] <= MIN_TEXT_WIDTH)
      continue;
    guint cut = MIN(used - room, widths[column] - MIN_TEXT_WIDTH);
    widths[column] -= cut;
    used -= cut;
  }
  return widths;
}

void
qs_table_print(const QsTable *table)
{
  g_autofree guint *widths = fit_widths(table);

  for (guint i = 0; i < table->cells->len; i++) {
    guint column = i % table->n_columns;
    g_autofree char *cell = qs_text_shorten(g_ptr_array_index(table->cells, i), widths[column]);
    int padding = (int)(widths[column] - qs_text_width(cell));
    gboolean is_last = column + 1 == table->n_columns;

    if (table->alignments[column] == 'r')
      printf("%*s%s", GAP + padding, "", cell);
    else
      printf("%*s%s%*s", GAP, "", cell, is_last ? 0 : padding, "");
    if (is_last)
      putchar('\n');
  }
}

void
qs_table_add_sqnr(QsTable *table, double sqnr_db)
{
  if (isfinite(sqnr_db))
    qs_table_add(table, "%.1f", sqnr_db);
  else
    qs_table_add(table, "%s", isnan(sqnr_db) ? "-" : sqnr_db > 0 ? _("exact") : _("overflow"));
}
