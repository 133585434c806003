#include "app/cli/terminal.h"

#include "app/cli/options.h"
#include "core/graph/text.h"

#include <stdio.h>
#include <unistd.h>

#define MAX_PARAGRAPH_WIDTH 100
#define LABEL_WIDTH 12
#define ERASE_LINE "\r\033[K"

static gboolean shows_status;

char *
qs_text_vformat(const char *format, va_list arguments)
{
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  return qs_text_printable(text);
}

void
qs_print_status(const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = qs_text_vformat(format, arguments);
  va_end(arguments);

  fprintf(stderr, ERASE_LINE "%s", text);
  shows_status = TRUE;
}

void
qs_clear_status(void)
{
  if (shows_status)
    fputs(ERASE_LINE, stderr);
  shows_status = FALSE;
}

void
qs_print_heading(const char *text)
{
  g_autofree char *printable = qs_text_printable(text);
  gboolean bold = g_log_writer_supports_color(STDOUT_FILENO) && !g_getenv("NO_COLOR");
  qs_clear_status();
  printf("\n%s%s%s\n", bold ? "\033[1m" : "", printable, bold ? "\033[0m" : "");
}

static void
print_wrapped(const char *lead, const char *text)
{
  g_auto(GStrv) words = g_strsplit(text, " ", -1);
  guint width = qs_terminal_width(STDOUT_FILENO);
  guint limit = width == 0 ? MAX_PARAGRAPH_WIDTH : MIN(width, MAX_PARAGRAPH_WIDTH);
  guint indent = qs_text_width(lead);
  guint column = indent;

  qs_clear_status();
  fputs(lead, stdout);
  for (char **word = words; *word; word++) {
    guint word_width = qs_text_width(*word);
    if (word != words && column + 1 + word_width > limit) {
      printf("\n%*s", (int)indent, "");
      column = indent;
    } else if (word != words) {
      putchar(' ');
      column++;
    }
    fputs(*word, stdout);
    column += word_width;
  }
  putchar('\n');
}

void
qs_print_paragraph(const char *lead, const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = qs_text_vformat(format, arguments);
  va_end(arguments);

  print_wrapped(lead, text);
}

void
qs_print_fact(const char *label, const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = qs_text_vformat(format, arguments);
  va_end(arguments);

  int padding = LABEL_WIDTH - (int)MIN(qs_text_width(label), LABEL_WIDTH);
  g_autofree char *lead = g_strdup_printf("%s%*s ", label, padding, "");
  print_wrapped(lead, text);
}

void
qs_print_message(const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = qs_text_vformat(format, arguments);
  va_end(arguments);

  qs_clear_status();
  fflush(stdout);
  fprintf(stderr, "%s: %s\n", QS_PROGRAM, text);
}
