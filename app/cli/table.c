#include "app/cli/table.h"

#include "app/cli/terminal.h"

#include <glib/gi18n-lib.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define GAP 2
#define MIN_LAST_WIDTH 12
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

static guint
room_for_last_column(const QsTable *table)
{
  guint width = qs_terminal_width(STDOUT_FILENO);
  guint used = GAP;
  for (guint column = 0; column + 1 < table->n_columns; column++)
    used += table->widths[column] + GAP;
  return width == 0 ? G_MAXUINT : MAX(width, used + MIN_LAST_WIDTH) - used;
}

void
qs_table_print(const QsTable *table)
{
  guint room = room_for_last_column(table);

  for (guint i = 0; i < table->cells->len; i++) {
    guint column = i % table->n_columns;
    const char *cell = g_ptr_array_index(table->cells, i);
    int padding = (int)(table->widths[column] - qs_text_width(cell));
    gboolean is_last = column + 1 == table->n_columns;

    if (table->alignments[column] == 'r') {
      printf("%*s%s%s", GAP + padding, "", cell, is_last ? "\n" : "");
    } else if (is_last) {
      g_autofree char *text = qs_text_shorten(cell, room);
      printf("%*s%s\n", GAP, "", text);
    } else {
      printf("%*s%s%*s", GAP, "", cell, padding, "");
    }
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
