/* What the window remembers from one run to the next: its panes, and the recent models. */
#pragma once

#include <gio/gio.h>

/* The application must be registered, which tells whether there is a session bus.
 * Returns: (nullable) (transfer full): NULL if the schema is not compiled */
GSettings *qs_settings_new(void);

/* The newest first, and only those that still exist. Returns: (transfer full) */
GStrv qs_settings_list_recent(void);
void qs_settings_add_recent(const char *path);
