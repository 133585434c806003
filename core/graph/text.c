#include "core/graph/text.h"

#include <glib/gi18n-lib.h>

/* Longer names are compared by their ends, where similar ids differ. */
#define MAX_COMPARED 128

static gboolean
is_invisible(gunichar character)
{
  GUnicodeType type = g_unichar_type(character);
  gboolean reorders_text =
      (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
  /* cairo takes these for broken UTF-8, and then draws nothing more. */
  gboolean is_noncharacter =
      (character >= 0xfdd0 && character <= 0xfdef) || (character & 0xfffe) == 0xfffe;

  return reorders_text || is_noncharacter || type == G_UNICODE_CONTROL ||
         type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *
qs_text_printable(const char *text)
{
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  GString *printable = g_string_new(NULL);

  for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
    gunichar character = g_utf8_get_char(next);
    if (!is_invisible(character))
      g_string_append_unichar(printable, character);
    else if (character < 0x100)
      g_string_append_printf(printable, "\\x%02x", character);
    else if (character < 0x10000)
      g_string_append_printf(printable, "\\u%04x", character);
    else
      g_string_append_printf(printable, "\\U%08x", character);
  }
  return g_string_free(printable, FALSE);
}

static const char *
compared_end(const char *text)
{
  gsize length = strlen(text);

  return text + length - MIN(length, MAX_COMPARED);
}

guint
qs_text_distance(const char *first, const char *second)
{
  const char *a = compared_end(first), *b = compared_end(second);
  guint row[MAX_COMPARED + 1];
  guint length = (guint)strlen(b);

  for (guint j = 0; j <= length; j++)
    row[j] = j;
  for (guint i = 0; a[i]; i++) {
    guint diagonal = row[0];
    row[0] = i + 1;
    for (guint j = 0; j < length; j++) {
      guint replaced = diagonal + (g_ascii_tolower(a[i]) != g_ascii_tolower(b[j]));
      diagonal = row[j + 1];
      row[j + 1] = MIN(replaced, MIN(row[j], diagonal) + 1);
    }
  }
  return row[length];
}

const char *
qs_text_nearest(const char *text, const char *const *candidates)
{

  const char *nearest = NULL;
  guint best = MAX(2, (guint)strlen(compared_end(text)) / 2) + 1;

  for (; *candidates; candidates++) {
    guint distance = qs_text_distance(text, *candidates);
    if (distance < best) {
      best = distance;
      nearest = *candidates;
    }
  }
  return nearest;
}

char *
qs_text_suggest(const char *nearest)
{
  return nearest ? g_strdup_printf(_("; did you mean “%s”?"), nearest) : g_strdup("");
}
