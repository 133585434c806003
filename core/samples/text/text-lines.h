/* The texts of a .txt or .jsonl file, one on each line that is not blank. */
#pragma once

#include "core/graph/job.h"

typedef struct {
  const char *text;
  const char *pair; /* (nullable) */
  guint number;     /* of its line, from 1 */
} QsTextLine;

gboolean qs_is_text_name(const char *path);
/* @strings: gets the texts. Returns: (transfer full): of QsTextLine, at least one */
GArray *qs_text_lines_read(const char *path, GStringChunk *strings, GError **error);
