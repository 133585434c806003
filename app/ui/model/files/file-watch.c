#include "app/ui/model/files/file-watch.h"

#include <glib/gstdio.h>

#define REST_MS 250

struct QsFileWatch {
  char *path;
  GFileMonitor *monitor; /* (nullable) */
  GStatBuf seen;
  guint timer;
  void (*changed)(gpointer user_data);
  gpointer user_data;
};

/* A file that is gone may be on its way back, and one that is as it was needs no word. */
static gboolean
on_rest(gpointer data)
{
  QsFileWatch *watch = data;
  GStatBuf now, before = watch->seen;

  watch->timer = 0;
  if (g_stat(watch->path, &now) != 0)
    return G_SOURCE_REMOVE;
  watch->seen = now;
  if (now.st_ino != before.st_ino || now.st_size != before.st_size ||
      now.st_mtim.tv_sec != before.st_mtim.tv_sec || now.st_mtim.tv_nsec != before.st_mtim.tv_nsec)
    watch->changed(watch->user_data);
  return G_SOURCE_REMOVE;
}

static void
on_event(QsFileWatch *watch)
{
  g_clear_handle_id(&watch->timer, g_source_remove);
  watch->timer = g_timeout_add(REST_MS, on_rest, watch);
}

QsFileWatch *
qs_file_watch_new(const char *path, void (*changed)(gpointer user_data), gpointer user_data)
{
  QsFileWatch *watch = g_new(QsFileWatch, 1);
  char *real = realpath(path, NULL);
  g_autoptr(GFile) file = g_file_new_for_path(real ? real : path);

  free(real);
  *watch = (QsFileWatch){g_strdup(path), g_file_monitor_file(file, G_FILE_MONITOR_NONE, NULL, NULL),
                         .changed = changed, .user_data = user_data};
  g_stat(path, &watch->seen);
  if (watch->monitor) {
    g_file_monitor_set_rate_limit(watch->monitor, REST_MS / 2);
    g_signal_connect_swapped(watch->monitor, "changed", G_CALLBACK(on_event), watch);
  }
  return watch;
}

void
qs_file_watch_free(QsFileWatch *watch)
{
  if (watch->monitor) {
    g_signal_handlers_disconnect_by_data(watch->monitor, watch);
    g_file_monitor_cancel(watch->monitor);
    g_object_unref(watch->monitor);
  }
  g_clear_handle_id(&watch->timer, g_source_remove);
  g_free(watch->path);
  g_free(watch);
}
