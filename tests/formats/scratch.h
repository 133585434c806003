/* Files in a folder that is removed after each test. */
#pragma once

#include "core/graph/job.h"

/* Returns: (transfer none) */
const char *scratch_folder(void);
/* Makes the folders above it. Returns: (transfer none) */
const char *scratch_path(const char *name);
/* @length: -1 for text. Returns: (transfer none): the path */
const char *scratch_write(const char *name, const void *data, gssize length);
/* Returns: (transfer full) */
GBytes *read_file(const char *path);
/* The entries of the scratch folder itself. */
guint scratch_count(void);

/* Checks that the message of *@error matches the glob @pattern, and clears it. */
void expect_error(GError **error, QsError code, const char *pattern);
