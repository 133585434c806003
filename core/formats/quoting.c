#include "core/formats/quoting.h"

#include "core/graph/text.h"

#include <math.h>

void
qs_append_json_string(GString *out, const char *text)
{
  g_autofree char *valid = g_utf8_make_valid(text, -1);

  g_string_append_c(out, '"');
  for (const char *c = valid; *c; c++) {
    if (*c == '"' || *c == '\\' || (guchar)*c < 0x20)
      g_string_append_printf(out, "\\u%04x", *c);
    else
      g_string_append_c(out, *c);
  }
  g_string_append_c(out, '"');
}

void
qs_append_csv_text(GString *out, const char *text)
{
  g_autofree char *printable = qs_text_printable(text);
  g_autoptr(GString) field = g_string_new(printable);
  char first = printable[strspn(printable, " ")];

  g_string_replace(field, "\"", "\"\"", 0);
  g_string_append_printf(out, "\"%s%s\"", first && strchr("=+-@", first) ? "'" : "", field->str);
}

void
qs_append_number(GString *out, double number)
{
  char digits[G_ASCII_DTOSTR_BUF_SIZE];

  if (!isnan(number))
    g_string_append(out, g_ascii_formatd(digits, sizeof digits, "%.10g", number));
}
