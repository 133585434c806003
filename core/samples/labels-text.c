/* Labels as text: numbers in order, a table of files and numbers, or a list of classes. */
#include "core/formats/text-file.h"
#include "core/samples/samples-private.h"

#include <csv.h>
#include <glib/gi18n-lib.h>

/* Python prints a list in brackets. */
#define NUMBER_SEPARATORS " \t[]"

typedef struct {
  guint line;
  char *whole;
  GPtrArray *cells;
  const char *name; /* of a file; may be empty */
  const char *label;
} Row;

typedef struct {
  const QsSamples *samples;
  const char *path;
  GArray *rows; /* of Row */
  GArray *labels;
  GStringChunk *strings;
  gboolean has_heading;
  Row next; /* the one that is being parsed */
} Table;

static void
clear_row(gpointer row)
{
  g_ptr_array_unref(((Row *)row)->cells);
}

static const char *
get_cell(const Row *row, int column)
{
  return column >= 0 && (guint)column < row->cells->len ? row->cells->pdata[column] : "";
}

static const char *
keep_name(const Table *table, const char *text, gssize length)
{
  char *name = g_strchomp(g_string_chunk_insert_len(table->strings, text, length));

  g_strdelimit(name, "\\", G_DIR_SEPARATOR);
  return g_str_has_prefix(name, "./") ? name + strlen("./") : name;
}

static void
add_cell(void *text, size_t length, void *data)
{
  Table *table = data;

  g_ptr_array_add(table->next.cells,
                  g_string_chunk_insert_len(table->strings, length ? text : "", (gssize)length));
}

/* Without a heading, the label is the last cell or word, behind the name. */
static void
add_row(int ending, void *data)
{
  Table *table = data;
  Row row = table->next;
  const char *first = get_cell(&row, 0);
  const char *space = row.cells->len == 1 ? strrchr(first, ' ') : NULL;

  row.label = space ? space + 1 : get_cell(&row, (int)row.cells->len - 1);
  row.name = keep_name(table, first, space ? space - first : row.cells->len > 1 ? -1 : 0);
  g_array_append_val(table->rows, row);
  table->next.cells = g_ptr_array_new();
}

/* Leaves out empty lines and comments. The first row shows what parts the cells. */
static void
parse_rows(Table *table, char *text)
{
  struct csv_parser parser;

  csv_init(&parser, 0);
  table->next.cells = g_ptr_array_new();
  for (guint line = 1; *text; line++) {
    char *start = text, *end = start + strcspn(start, "\r\n");
    text = end + (g_str_has_prefix(end, "\r\n") ? 2 : *end != '\0');
    *end = '\0';
    if (strchr("#", start[strspn(start, " \t,;")]))
      continue;
    if (table->rows->len == 0 && strpbrk(start, ",;\t"))
      csv_set_delim(&parser, *strpbrk(start, ",;\t"));
    table->next.line = line;
    table->next.whole = start;
    csv_parse(&parser, start, strlen(start), add_cell, add_row, table);
    csv_parse(&parser, "\n", 1, add_cell, add_row, table);
    g_strstrip(start);
  }
  csv_fini(&parser, add_cell, add_row, table);
  csv_free(&parser);
  g_ptr_array_unref(table->next.cells);
}

/* Returns: the first column whose heading is one of @headings, or -1 */
static int
find_column(const Row *row, const char *const *headings)
{
  for (int column = 0; column < (int)row->cells->len; column++) {
    g_autofree char *heading = g_ascii_strdown(get_cell(row, column), -1);
    if (g_strv_contains(headings, heading))
      return column;
  }
  return -1;
}

/* As pandas and R write one column: behind an index, whose heading is empty. */
static gboolean
is_indexed_column(const Row *rows, guint count)
{
  return count >= 2 && rows[0].cells->len == 2 && !*get_cell(&rows[0], 0) && *get_cell(&rows[1], 0);
}

/* If the first row names several columns, takes the names and labels from theirs.
 * Returns: whether one has names */
static gboolean
follow_heading(Table *table)
{
  static const char *const of_labels[] = {"label",  "labels", "class", "class_id",
                                          "target", "y",      NULL};
  static const char *const of_names[] = {"file", "filename", "file_name", "image", "image_id",
                                         "path", "name",     "id",        NULL};
  const Row *heading = (const Row *)table->rows->data;

  if (table->rows->len == 0 || heading->cells->len < 2)
    return FALSE;

  int labels = is_indexed_column(heading, table->rows->len) ? 1 : find_column(heading, of_labels);
  int names = find_column(heading, of_names);
  if (labels < 0)
    return FALSE;
  table->has_heading = TRUE;
  g_array_remove_index(table->rows, 0);
  for (guint i = 0; i < table->rows->len; i++) {
    Row *row = &g_array_index(table->rows, Row, i);
    row->label = get_cell(row, labels);
    /* Under a heading that we do not know, the names may still be in front. */
    if (names >= 0)
      row->name = keep_name(table, get_cell(row, names), -1);
  }
  return names >= 0;
}

static gboolean
parse_number(const char *text, double *number)
{
  char *end = NULL;
  *number = g_ascii_strtod(text, &end);
  return end != text && *end == '\0' && !g_ascii_isalpha(*text);
}

static gboolean
add_label(const Table *table, guint line, const char *text, GError **error)
{
  double number = 0;
  if (!parse_number(text, &number))
    qs_set_error(error, QS_ERROR_DATA, _("“%s” is not the number of a class."), text);
  else if (qs_labels_add(table->samples, table->labels, number, error))
    return TRUE;
  g_prefix_error(error, _("“%s”, line %u: "), table->path, line);
  return FALSE;
}

static gboolean
ends_in_number(const Row *row)
{
  double number = 0;
  return parse_number(row->label, &number);
}

static gboolean
add_every_number(const Table *table, const Row *row, GError **error)
{
  for (int column = 0; column < (int)row->cells->len; column++) {
    g_auto(GStrv) words = g_strsplit_set(get_cell(row, column), NUMBER_SEPARATORS, -1);
    for (char **word = words; *word; word++)
      if (**word && !add_label(table, row->line, *word, error))
        return FALSE;
  }
  return TRUE;
}

static gboolean
read_in_order(const Table *table, GError **error)
{
  const Row *rows = (const Row *)table->rows->data;
  guint first = 0;

  /* Headings are passed over only if that leaves a line for each sample. */
  while (table->rows->len - first > table->samples->count && !ends_in_number(&rows[first]))
    first++;
  for (guint i = first; i < table->rows->len; i++) {
    if (table->has_heading ? !add_label(table, rows[i].line, rows[i].label, error)
                           : !add_every_number(table, &rows[i], error))
      return FALSE;
  }
  /* It may as well be a label, and a wrong guess would shift all the others. */
  if (table->labels->len == table->samples->count + 1 && g_str_equal(rows[0].whole, "0"))
    return QS_FAIL(
        error, QS_ERROR_DATA,
        _("The number of labels in “%s” is %u, but the number of samples is %u. If the "
          "first line, “0”, is a heading from pandas, remove it or save with header=False."),
        table->path, table->labels->len, table->samples->count);
  return qs_labels_check_count(table->samples, table->path, table->labels->len, error);
}

/* Returns: (transfer full): each row that has a label, by its name; a name that
 * comes twice has NULL */
static GHashTable *
index_by_name(const Table *table)
{
  GHashTable *rows = g_hash_table_new(g_str_hash, g_str_equal);

  for (guint i = 0; i < table->rows->len; i++) {
    Row *row = &g_array_index(table->rows, Row, i);
    if (*row->name && (table->has_heading || ends_in_number(row)))
      g_hash_table_insert(rows, (char *)row->name,
                          g_hash_table_contains(rows, row->name) ? NULL : row);
  }
  return rows;
}

/* By its path in the folder, its name, or its name without the suffix. @row: (out) */
static gboolean
find_row(GHashTable *rows, const QsSampleSet *set, const Row **row)
{
  g_autofree char *name = g_path_get_basename(set->name);
  const char *dot = strrchr(name, '.');
  g_autofree char *stem = g_strndup(name, dot ? (gsize)(dot - name) : strlen(name));

  return set->count == 1 && (g_hash_table_lookup_extended(rows, set->name, NULL, (gpointer *)row) ||
                             g_hash_table_lookup_extended(rows, name, NULL, (gpointer *)row) ||
                             g_hash_table_lookup_extended(rows, stem, NULL, (gpointer *)row));
}

static gboolean
names_a_sample(const Table *table, GHashTable *rows)
{
  const Row *row = NULL;
  for (guint i = 0; i < table->samples->sets->len; i++)
    if (find_row(rows, g_ptr_array_index(table->samples->sets, i), &row))
      return TRUE;
  return FALSE;
}

static gboolean
read_by_name(const Table *table, GHashTable *rows, GError **error)
{
  for (guint i = 0; i < table->samples->sets->len; i++) {
    const QsSampleSet *set = g_ptr_array_index(table->samples->sets, i);
    const Row *row = NULL;
    gboolean is_named = find_row(rows, set, &row);
    if (!row)
      qs_set_error(error, QS_ERROR_DATA,
                   is_named ? _("“%s” has several labels for “%s”.")
                            : _("“%s” has no label for “%s”."),
                   table->path, set->name);
    if (!row || !add_label(table, row->line, row->label, error))
      return FALSE;
  }
  return TRUE;
}

/* Returns: (transfer full): the index of each row that is no number, by its text and its first word
 */
static GHashTable *
index_classes(const Table *table)
{
  GHashTable *numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

  for (int whole = 0; whole <= 1; whole++) {
    for (guint i = 0; i < table->rows->len; i++) {
      const char *text = g_array_index(table->rows, Row, i).whole;
      g_autofree char *name = whole ? g_strdup(text) : g_strndup(text, strcspn(text, " \t,;"));
      double number = 0;
      if (!parse_number(name, &number))
        g_hash_table_insert(numbers, g_steal_pointer(&name), GUINT_TO_POINTER(i));
    }
  }
  return numbers;
}

gboolean
qs_labels_read_text(const QsSamples *samples, const char *path, GArray *labels, GError **error)
{
  g_autoptr(GString) text = qs_text_file_read(path, _("a list of labels"), error);
  if (!text)
    return FALSE;

  qs_text_narrow(text);
  if (strlen(text->str) != text->len)
    return QS_FAIL(error, QS_ERROR_FILE, _("“%s” is not text, an .npy or an .npz."), path);

  g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(Row));
  g_autoptr(GStringChunk) strings = g_string_chunk_new(text->len + 1);
  Table table = {samples, path, rows, labels, strings};
  g_array_set_clear_func(rows, clear_row);
  parse_rows(&table, (char *)qs_text_skip_mark(text->str));
  /* A table of other files must not label these in its own order. */
  const QsSampleSet *set = g_ptr_array_index(samples->sets, 0);
  gboolean needs_names = follow_heading(&table) && *set->name && set->count == 1;

  g_autoptr(GHashTable) by_name = index_by_name(&table);
  if (needs_names || names_a_sample(&table, by_name))
    return read_by_name(&table, by_name, error);

  g_autoptr(GHashTable) classes = index_classes(&table);
  g_autofree char *first = qs_sample_set_dup_class(set);
  if (!first || !g_hash_table_contains(classes, first))
    return read_in_order(&table, error);
  if (samples->n_classes != 0 && samples->n_classes != rows->len)
    return QS_FAIL(error, QS_ERROR_DATA, _("“%s” lists %u classes, but the model has %lld."), path,
                   rows->len, (long long)samples->n_classes);
  return qs_labels_by_class(samples, classes, labels, error);
}
