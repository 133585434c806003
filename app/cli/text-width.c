/* How many columns a text takes, and how many a terminal has. */
#include "app/cli/terminal.h"

#include <sys/ioctl.h>

guint
qs_terminal_width(int descriptor)
{
  struct winsize size = {0};
  const char *columns = g_getenv("COLUMNS");
  guint64 width = 0;

  if (!columns || !g_ascii_string_to_unsigned(columns, 10, 1, G_MAXUINT16, &width, NULL))
    width = ioctl(descriptor, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
  return width == 0 ? 0 : MAX(width, QS_LEAST_TERMINAL_WIDTH);
}

static guint
character_width(const char *text)
{
  gunichar character = g_utf8_get_char(text);
  return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

guint
qs_text_width(const char *text)
{
  guint width = 0;
  for (; *text; text = g_utf8_next_char(text))
    width += character_width(text);
  return width;
}

char *
qs_text_shorten(const char *text, guint width)
{
  if (qs_text_width(text) <= width)
    return g_strdup(text);

  const char *head_end = text;
  const char *tail = text + strlen(text);
  guint used = 1;
  for (; used + character_width(head_end) <= width / 3; head_end = g_utf8_next_char(head_end))
    used += character_width(head_end);
  for (; used + character_width(g_utf8_prev_char(tail)) <= width; tail = g_utf8_prev_char(tail))
    used += character_width(g_utf8_prev_char(tail));
  return g_strdup_printf("%.*s…%s", (int)(head_end - text), text, tail);
}
