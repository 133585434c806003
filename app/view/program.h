/* What both programs do first, and how they find their files, installed or in the build folder. */
#pragma once

#include <glib.h>

/* Sets up the locale, the translations and signals. */
void qs_program_set_up(void);

/* Both folders are relative to the program's: in the build folder, and in a prefix that may have
 * been moved. @name: (nullable). Returns: (nullable) (transfer full): the path that exists */
char *qs_program_find_file(const char *built, const char *installed, const char *name);
/* In bytes; 0 if it cannot be found. */
guint64 qs_file_size(const char *path);
