/* What the window remembers from one run to the next: its panes, and the recent models. */
#pragma once

#include <glib.h>

#define QS_SETTINGS_GROUP "window"

/* Empty if there are none. Returns: (transfer full) */
GKeyFile *qs_settings_load(void);
void qs_settings_save(GKeyFile *settings);
/* Returns: (transfer full) */
char *qs_settings_dup_path(void);

/* The newest first, and only those that still exist. Returns: (transfer full) */
GStrv qs_settings_list_recent(void);
void qs_settings_add_recent(const char *path);
