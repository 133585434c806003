/* Small text files that people type. */
#pragma once

#include "core/graph/job.h"

/* Reads the bytes of a file of at most QS_MAX_TEXT_BYTES.
 * @what: translated, for messages: "a config". Returns: (transfer full) */
GString *qs_text_file_read(const char *path, const char *what, GError **error);

/* Returns: (transfer none): @text after its byte order mark, if it has one */
const char *qs_text_skip_mark(const char *text);
