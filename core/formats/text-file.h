/* Small text files that people type. */
#pragma once

#include "core/graph/job.h"

/* Reads the bytes of a file of at most QS_MAX_TEXT_BYTES.
 * @what: translated, for messages: "a config". Returns: (transfer full) */
GString *qs_text_file_read(const char *path, const char *what, GError **error);

/* The same as valid UTF-8 without a zero; with a byte order mark, the file may be UTF-16. */
GString *qs_text_file_read_utf8(const char *path, const char *what, GError **error);
/* Turns bytes that are marked as UTF-16, as Windows saves them, into UTF-8. */
void qs_text_narrow(GString *text);

/* Returns: (transfer none): @text after its byte order mark, if it has one */
const char *qs_text_skip_mark(const char *text);
