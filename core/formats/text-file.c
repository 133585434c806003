#include "core/formats/text-file.h"

#include "core/formats/source-file.h"
#include "core/graph/bounds.h"

#include <glib/gi18n-lib.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

GString *
qs_text_file_read(const char *path, const char *what, GError **error)
{
  g_autoptr(QsSourceFile) file = qs_source_file_open(path, error);
  if (!file)
    return NULL;

  const char *kind = qs_source_file_guess_kind(file);
  guint64 size = qs_source_file_size(file);
  if (kind || size > QS_MAX_TEXT_BYTES) {
    g_autofree char *too_large = qs_describe_excess(QS_MAX_TEXT_BYTES);
    return QS_FAIL_NULL(error, QS_ERROR_FILE, _("“%s” is not %s: it is %s."), path, what,
                        kind ? kind : too_large);
  }
  g_autoptr(GString) text = g_string_set_size(g_string_new(NULL), size);
  return qs_source_file_read(file, 0, text->str, size, error) ? g_steal_pointer(&text) : NULL;
}

void
qs_text_narrow(GString *text)
{
  gboolean is_wide =
      g_str_has_prefix(text->str, "\xff\xfe") || g_str_has_prefix(text->str, "\xfe\xff");
  gsize n_read = 0, length;
  g_autofree char *narrow =
      is_wide ? g_convert(text->str, (gssize)text->len, "UTF-8", "UTF-16", &n_read, &length, NULL)
              : NULL;

  if (narrow && n_read == text->len)
    g_string_append_len(g_string_truncate(text, 0), narrow, (gssize)length);
}

GString *
qs_text_file_read_utf8(const char *path, const char *what, GError **error)
{
  g_autoptr(GString) text = qs_text_file_read(path, what, error);
  const char *end;
  guint line = 1;

  if (!text)
    return NULL;
  qs_text_narrow(text);
  if (g_utf8_validate_len(text->str, text->len, &end))
    return g_steal_pointer(&text);
  for (const char *at = text->str; at < end; at++)
    line += *at == '\n';
  return QS_FAIL_NULL(error, QS_ERROR_FILE,
                      _("Line %u of “%s” is not text in UTF-8. Save the file in that encoding."),
                      line, path);
}

const char *
qs_text_skip_mark(const char *text)
{
  return g_str_has_prefix(text, BYTE_ORDER_MARK) ? text + strlen(BYTE_ORDER_MARK) : text;
}
