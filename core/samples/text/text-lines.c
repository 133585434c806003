#include "core/samples/text/text-lines.h"

#include "core/formats/json-reader.h"
#include "core/formats/text-file.h"
#include "core/samples/samples-private.h"
#include "core/samples/text/parts.h"

#include <glib/gi18n-lib.h>

static gboolean
is_json_name(const char *path)
{
  return g_ascii_strcasecmp(qs_path_suffix(path), ".jsonl") == 0 ||
         g_ascii_strcasecmp(qs_path_suffix(path), ".ndjson") == 0;
}

gboolean
qs_is_text_name(const char *path)
{
  return is_json_name(path) || g_ascii_strcasecmp(qs_path_suffix(path), ".txt") == 0;
}

static gboolean
is_blank(const char *text)
{
  while (qs_is_white_space(g_utf8_get_char(text)))
    text = g_utf8_next_char(text);
  return !*text;
}

/* The error is in words to follow a colon. */
static gboolean
read_json(QsTextLine *line, GStringChunk *strings, GError **error)
{
  g_autoptr(QsJsonDocument) document =
      qs_json_parse(g_strdup(line->text), strlen(line->text), error);
  if (!document)
    return FALSE;

  const QsJsonValue *root = document->root;
  const QsJsonValue *text = root->kind == QS_JSON_STRING ? root : qs_json_member(root, "text");
  const QsJsonValue *pair = qs_json_member(root, "pair");
  if (!pair)
    pair = qs_json_member(root, "text_pair");
  if (!qs_json_is(text, QS_JSON_STRING) || (pair && pair->kind != QS_JSON_STRING))
    return QS_FAIL(
        error, QS_ERROR_FILE,
        _("it is neither a string nor an object with the string “text”, and perhaps “pair”"));
  line->text = g_string_chunk_insert(strings, text->text);
  line->pair = pair ? g_string_chunk_insert(strings, pair->text) : NULL;
  return TRUE;
}

GArray *
qs_text_lines_read(const char *path, GStringChunk *strings, GError **error)
{
  g_autoptr(GString) whole = qs_text_file_read_utf8(path, _("a file of texts"), error);
  g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(QsTextLine));
  guint number = 0;

  if (!whole)
    return NULL;
  for (char *start = whole->str, *next; *start; start = next) {
    char *end = start + strcspn(start, "\r\n");
    next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';

    /* Files that were joined have a mark at the start of each. */
    QsTextLine line = {qs_text_skip_mark(start), NULL, ++number};
    g_autoptr(GError) cause = NULL;
    if (!is_json_name(path))
      line.text = g_string_chunk_insert(strings, line.text);
    else if (!is_blank(line.text) && !read_json(&line, strings, &cause))
      return QS_FAIL_NULL(error, QS_ERROR_FILE, _("Cannot read line %u of “%s”: %s."), number, path,
                          cause->message);
    g_array_append_vals(lines, &line, line.pair || !is_blank(line.text));
  }
  if (lines->len == 0)
    return QS_FAIL_NULL(error, QS_ERROR_DATA, _("“%s” holds no text."), path);
  return g_steal_pointer(&lines);
}
