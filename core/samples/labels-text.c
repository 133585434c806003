/* Labels as text: numbers in order, a table of files and numbers, or a list of classes. */
#include "core/formats/text-file.h"
#include "core/samples/samples-private.h"

#include <glib/gi18n-lib.h>

#define SEPARATORS " \t,;\"'[]|"
#define CELL_SEPARATORS ",;\t|"
#define NO_BREAK_SPACE "\xc2\xa0"

typedef struct {
  guint line;
  const char *whole;
  const char *text; /* without separators at its ends; under a heading, the label alone */
  const char *name; /* of a file; may be empty */
  const char *label;
} Row;

typedef struct {
  const QsSamples *samples;
  const char *path;
  GArray *rows; /* of Row */
  GArray *labels;
  GStringChunk *strings;
} Table;

/* Returns: @text, cut short */
static char *
trim(char *text)
{
  text += strspn(text, SEPARATORS);
  for (char *end = text + strlen(text); end > text && strchr(SEPARATORS, end[-1]);)
    *--end = '\0';
  return text;
}

static const char *
keep_trimmed(const Table *table, const char *text, gssize length)
{
  return trim(g_string_chunk_insert_len(table->strings, text, length));
}

static const char *
keep_name(const Table *table, const char *text, gssize length)
{
  const char *name = g_strdelimit((char *)keep_trimmed(table, text, length), "\\", G_DIR_SEPARATOR);
  return g_str_has_prefix(name, "./") ? name + strlen("./") : name;
}

/* Cuts @text into lines, and leaves out the empty ones and comments. */
static void
split_rows(const Table *table, GString *text)
{
  for (char *at = text->str; (at = strstr(at, NO_BREAK_SPACE));)
    at[0] = at[1] = ' ';

  char *next = (char *)qs_text_skip_mark(text->str);
  for (guint line = 1; *next; line++) {
    char *start = next;
    char *end = start + strcspn(start, "\r\n");
    next = end + (g_str_has_prefix(end, "\r\n") ? 2 : *end != '\0');
    *end = '\0';
    Row row = {line, start, keep_trimmed(table, start, -1)};
    for (row.label = row.text + strlen(row.text);
         row.label > row.text && !strchr(SEPARATORS, row.label[-1]);)
      row.label--;
    row.name = keep_name(table, row.text, row.label - row.text);
    if (*row.text && *row.text != '#')
      g_array_append_val(table->rows, row);
  }
}

static gssize
cell_length(const char *cell)
{
  gboolean is_quoted = FALSE;
  const char *end = cell;
  for (; *end && (is_quoted || !strchr(CELL_SEPARATORS, *end)); end++)
    is_quoted ^= *end == '"';
  return end - cell;
}

static const char *
next_cell(const char *cell)
{
  cell += cell_length(cell);
  return cell + (*cell != '\0');
}

/* Returns: the first column whose heading is one of @headings, or -1 */
static int
find_column(const Row *row, const char *const *headings)
{
  int column = 0;
  for (const char *cell = row->whole; *cell; cell = next_cell(cell), column++) {
    g_autofree char *heading = g_ascii_strdown(cell, cell_length(cell));
    if (g_strv_contains(headings, trim(heading)))
      return column;
  }
  return -1;
}

static const char *
find_cell(const Row *row, int column)
{
  const char *cell = column < 0 ? "" : row->whole;
  for (; column > 0; column--)
    cell = next_cell(cell);
  return cell;
}

/* As pandas and R write one column: behind an index, whose heading is empty. */
static gboolean
is_indexed_column(const Table *table)
{
  const Row *rows = (const Row *)table->rows->data;

  for (guint i = 0; i < MIN(table->rows->len, 2); i++) {
    const char *index = keep_trimmed(table, rows[i].whole, cell_length(rows[i].whole));
    if ((*index != '\0') != (i > 0) || !*find_cell(&rows[i], 1) || *find_cell(&rows[i], 2))
      return FALSE;
  }
  return table->rows->len >= 2;
}

/* If the first row names several columns, takes the names and labels from theirs.
 * Returns: whether one has names */
static gboolean
follow_heading(const Table *table)
{
  static const char *const of_labels[] = {"label",  "labels", "class", "class_id",
                                          "target", "y",      NULL};
  static const char *const of_names[] = {"file", "filename", "file_name", "image", "image_id",
                                         "path", "name",     "id",        NULL};
  const Row *heading = table->rows->len > 0 ? &g_array_index(table->rows, Row, 0) : NULL;
  int labels = heading ? find_column(heading, of_labels) : -1;
  if (labels < 0 && heading && is_indexed_column(table))
    labels = 1;
  if (labels < 0 || !*next_cell(heading->whole))
    return FALSE;

  int names = find_column(heading, of_names);
  g_array_remove_index(table->rows, 0);
  for (guint i = 0; i < table->rows->len; i++) {
    Row *row = &g_array_index(table->rows, Row, i);
    const char *label = find_cell(row, labels);
    const char *name = find_cell(row, names);
    row->text = row->label = keep_trimmed(table, label, cell_length(label));
    /* Under a heading that we do not know, the names may still be in front. */
    if (names >= 0)
      row->name = keep_name(table, name, cell_length(name));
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
    g_set_error(error, QS_ERROR, QS_ERROR_DATA, _("“%s” is not the number of a class."), text);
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
read_in_order(const Table *table, GError **error)
{
  const Row *rows = (const Row *)table->rows->data;
  guint first = 0;

  /* Headings are passed over only if that leaves a line for each sample. */
  while (table->rows->len - first > table->samples->count && !ends_in_number(&rows[first]))
    first++;
  for (guint i = first; i < table->rows->len; i++) {
    g_auto(GStrv) fields = g_strsplit_set(rows[i].text, SEPARATORS, -1);
    for (char **field = fields; *field; field++)
      if (**field && !add_label(table, rows[i].line, *field, error))
        return FALSE;
  }
  /* It may as well be a label, and a wrong guess would shift all the others. */
  if (table->labels->len == table->samples->count + 1 && g_str_equal(rows[0].whole, "0")) {
    g_set_error(
        error, QS_ERROR, QS_ERROR_DATA,
        _("The number of labels in “%s” is %u, but the number of samples is %u. If the "
          "first line, “0”, is a heading from pandas, remove it or save with header=False."),
        table->path, table->labels->len, table->samples->count);
    return FALSE;
  }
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
    if (*row->name && (row->text == row->label || ends_in_number(row)))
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
      g_set_error(error, QS_ERROR, QS_ERROR_DATA,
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
      const char *text = g_array_index(table->rows, Row, i).text;
      g_autofree char *name = whole ? g_strdup(text) : g_strndup(text, strcspn(text, SEPARATORS));
      double number = 0;
      if (!parse_number(name, &number))
        g_hash_table_insert(numbers, g_steal_pointer(&name), GUINT_TO_POINTER(i));
    }
  }
  return numbers;
}

static gboolean
read_by_class(const Table *table, GHashTable *classes, GError **error)
{
  gint64 n_classes = table->samples->n_classes;
  if (n_classes == 0 || n_classes == table->rows->len)
    return qs_labels_by_class(table->samples, classes, table->labels, error);
  g_set_error(error, QS_ERROR, QS_ERROR_DATA, _("“%s” lists %u classes, but the model has %lld."),
              table->path, table->rows->len, (long long)n_classes);
  return FALSE;
}

gboolean
qs_labels_read_text(const QsSamples *samples, const char *path, GArray *labels, GError **error)
{
  g_autoptr(GString) text = qs_text_file_read(path, _("a list of labels"), error);
  if (!text)
    return FALSE;
  if (strlen(text->str) != text->len) {
    g_set_error(error, QS_ERROR, QS_ERROR_FILE, _("“%s” is not text, an .npy or an .npz."), path);
    return FALSE;
  }

  g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(Row));
  g_autoptr(GStringChunk) strings = g_string_chunk_new(text->len + 1);
  const Table table = {samples, path, rows, labels, strings};
  split_rows(&table, text);
  /* A table of other files must not label these in its own order. */
  const QsSampleSet *set = g_ptr_array_index(samples->sets, 0);
  gboolean needs_names = follow_heading(&table) && *set->name && set->count == 1;

  g_autoptr(GHashTable) by_name = index_by_name(&table);
  if (needs_names || names_a_sample(&table, by_name))
    return read_by_name(&table, by_name, error);

  g_autoptr(GHashTable) classes = index_classes(&table);
  g_autofree char *first = qs_sample_set_dup_class(set);
  return first && g_hash_table_contains(classes, first) ? read_by_class(&table, classes, error)
                                                        : read_in_order(&table, error);
}
