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

const char *
qs_text_skip_mark(const char *text)
{
  return g_str_has_prefix(text, BYTE_ORDER_MARK) ? text + strlen(BYTE_ORDER_MARK) : text;
}
