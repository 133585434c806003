/* Tells when a file has been written or replaced, once that has come to rest. */
#pragma once

#include <gio/gio.h>

typedef struct QsFileWatch QsFileWatch;

/* Returns: (transfer full) */
QsFileWatch *qs_file_watch_new(const char *path, void (*changed)(gpointer user_data),
                               gpointer user_data);
void qs_file_watch_free(QsFileWatch *watch);
