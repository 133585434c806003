/* Names and numbers in text files, so that a name stays text and a number has no decimal comma. */
#pragma once

#include <glib.h>

/* With its quotes. Bytes that are not UTF-8 become U+FFFD. */
void qs_append_json_string(GString *out, const char *text);
/* With its quotes. Text that a spreadsheet would take for a formula gets an apostrophe in front. */
void qs_append_csv_text(GString *out, const char *text);
/* Appends nothing for NaN, and "inf" or "-inf" for an infinity. */
void qs_append_number(GString *out, double number);
