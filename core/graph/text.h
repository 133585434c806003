/* Helpers for messages and for names that come from a file. */
#pragma once

#include <glib.h>

/* Valid UTF-8 with control characters written as escapes, so safe for a terminal or a label.
 * It is not markup. Returns: (transfer full) */
char *qs_text_printable(const char *text);

/* Of the NULL-terminated @candidates, the one nearest to @text, if any is near.
 * Returns: (nullable) (transfer none) */
const char *qs_text_nearest(const char *text, const char *const *candidates);

/* The letters to add, drop or change to make one of the other, whatever their case. */
guint qs_text_distance(const char *first, const char *second);

/* The end of a message that proposes @nearest; empty if that is NULL. Returns: (transfer full) */
char *qs_text_suggest(const char *nearest);
