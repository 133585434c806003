/* Text for people. All of it goes through qs_text_printable(), and is UTF-8 in every locale. */
#pragma once

#include <glib.h>

/* Returns: (transfer full): printable */
char *qs_text_vformat(const char *format, va_list arguments) G_GNUC_PRINTF(1, 0);

#define QS_LEAST_TERMINAL_WIDTH 40

/* The columns of a stream; 0 when it is no terminal and COLUMNS is not set. */
guint qs_terminal_width(int descriptor);
guint qs_text_width(const char *text);
/* Puts "…" in the middle, since the ends tell ids apart. Returns: (transfer full) */
char *qs_text_shorten(const char *text, guint width);

/* A line on standard error that replaces the last such, and makes way for other output. */
void qs_print_status(const char *format, ...) G_GNUC_PRINTF(1, 2);
void qs_clear_status(void);

/* After an empty line. */
void qs_print_heading(const char *text);
/* Wraps at spaces. @lead starts the first line, and as many spaces start the others. */
void qs_print_paragraph(const char *lead, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A paragraph behind a label of fixed width. */
void qs_print_fact(const char *label, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* One line on standard error, behind the program's name. */
void qs_print_message(const char *format, ...) G_GNUC_PRINTF(1, 2);
