/* Keeping up with the files on disk, and the alerts that come of it. */
#include "app/ui/model/session-private.h"

void
qs_session_set_alert(QsSession *self, QsAlert alert, const char *text)
{
  g_clear_pointer(&self->offered, qs_config_unref);
  g_free(self->state.alert_text);
  self->state.alert = alert;
  self->state.alert_text = g_strdup(text);
}

void
qs_session_emit_note(QsSession *self, const char *text)
{
  if (self->state.alert <= QS_ALERT_NOTE)
    qs_session_set_alert(self, QS_ALERT_NOTE, text);
  else
    qs_session_emit_notice(self, text);
}

static void
on_model_changed(gpointer self)
{
  if (!QS_SESSION(self)->state.is_opening)
    qs_session_reload(self);
}

void
qs_session_watch_model(QsSession *self)
{
  g_clear_pointer(&self->model_watch, qs_file_watch_free);
  self->model_watch = qs_file_watch_new(self->state.model->path, on_model_changed, self);
}

static void
on_config_changed(gpointer self)
{
  if (QS_SESSION(self)->state.is_saving)
    return;
  QS_SESSION(self)->state.file_is_ahead = TRUE;
  qs_session_reread_config(self);
}

void
qs_session_watch_config(QsSession *self, const char *path)
{
  G_GNUC_UNUSED g_autofree char *old_path = self->state.config_path; /* which may be @path */

  self->state.config_path = g_strdup(path);
  self->state.file_is_ahead = FALSE;
  g_clear_pointer(&self->config_watch, qs_file_watch_free);
  if (path)
    self->config_watch = qs_file_watch_new(path, on_config_changed, self);
  if (self->state.alert != QS_ALERT_DRAFT)
    qs_session_set_alert(self, QS_ALERT_NONE, NULL);
}
