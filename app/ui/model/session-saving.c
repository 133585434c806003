/* Writing the config. */
#include "app/ui/model/session-private.h"

#include <glib/gi18n.h>

#include "core/config/config-file.h"

static gpointer
write_config(const QsWorkInput *input, const QsJob *job, GError **error)
{
  qs_config_write(input->config, input->path, error);
  return NULL;
}

static guint
accept_saved(QsSession *self, const QsWorkInput *input, gpointer result)
{
  qs_session_emit_file_notice(self, _("Saved %s"), input->path);
  qs_session_watch_config(self, input->path);
  qs_history_mark_saved(self->history, input->revision);
  return QS_CHANGE_CONFIG;
}

static const QsWorkType save_work = {
    .slot = QS_SLOT_SAVE,
    .run = write_config,
    .accept = accept_saved,
    .failure = N_("Cannot Save the Config"),
};

void
qs_session_save_config(QsSession *self, const char *path)
{
  g_return_if_fail(!self->state.is_saving);

  qs_session_stop_rereading_config(self);
  qs_session_start(self, &save_work, path);
  qs_session_emit_changed(self, 0);
}

/* Returns: what the file cannot hold */
static gpointer
write_for_glow(const QsWorkInput *input, const QsJob *job, GError **error)
{
  g_auto(GStrv) warnings = NULL;

  return qs_config_write_glow(input->config, input->model->graph, input->path, &warnings, error)
             ? g_strjoinv("\n\n", warnings)
             : NULL;
}

static guint
accept_glow(QsSession *self, const QsWorkInput *input, gpointer warnings)
{
  if (*(const char *)warnings)
    g_signal_emit_by_name(self, "failed", _("Saved What Glow’s Form Can Hold"), warnings);
  else
    qs_session_emit_file_notice(self, _("Saved %s"), input->path);
  return 0;
}

static const QsWorkType glow_work = {
    .slot = QS_SLOT_ACTIVITY,
    .activity = QS_ACTIVITY_EXPORTING,
    .run = write_for_glow,
    .free_result = g_free,
    .accept = accept_glow,
    .failure = N_("Cannot Save the Config"),
};

void
qs_session_save_for_glow(QsSession *self, const char *path)
{
  qs_session_start_activity(self, &glow_work, (QsWorkInput){.path = (char *)path});
}
