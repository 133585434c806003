/* Paths that one file holds to another. */
#pragma once

#include <glib.h>

/* Returns: (transfer full): the absolute path that @text means in the file @holder */
char *qs_path_resolve(const char *holder, const char *text);

/* The text that means the absolute @path in the file @holder: relative, unless they share no folder
 * but the root. Returns: (transfer full) */
char *qs_path_relate(const char *holder, const char *path);
