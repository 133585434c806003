/* Keeping up with the files on disk, and a draft of the unsaved edits against a crash. */
#include "app/ui/session-private.h"

#include <glib/gi18n.h>
#include <glib/gstdio.h>

#include "core/formats/config-file.h"

#define DRAFT_DELAY_MS 700

void
qs_session_set_alert(QsSession *self, QsAlert alert, const char *text)
{
  g_clear_pointer(&self->offered, qs_config_free);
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

char *
qs_session_dup_draft_path(QsSession *self)
{
  g_autofree char *model = g_canonicalize_filename(self->state.model->path, NULL);
  g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA1, model, -1);
  g_autofree char *name = g_strconcat(key, ".yaml", NULL);

  return g_build_filename(g_get_user_state_dir(), "quantscope", "drafts", name, NULL);
}

void
qs_session_offer_draft(QsSession *self)
{
  g_autofree char *path = qs_session_dup_draft_path(self);

  if (g_file_test(path, G_FILE_TEST_EXISTS))
    qs_session_set_alert(self, QS_ALERT_DRAFT, _("Some edits for this model were never saved."));
  else
    qs_session_set_alert(self, QS_ALERT_NONE, NULL);
}

void
qs_session_drop_draft(QsSession *self)
{
  g_autoptr(QsConfig) blank = qs_config_new();
  g_autofree char *path = self->has_draft ? qs_session_dup_draft_path(self) : NULL;
  g_autofree char *calibration = path ? qs_config_dup_calibration_path(blank, path) : NULL;

  g_clear_handle_id(&self->draft_timer, g_source_remove);
  self->has_draft = FALSE;
  if (path) {
    g_remove(path);
    g_remove(calibration);
  }
}

/* A draft that cannot be written is no reason to trouble the user. */
static gboolean
write_draft(gpointer data)
{
  QsSession *self = data;
  g_autoptr(QsConfig) config = qs_config_copy(self->state.config);
  g_autofree char *path = qs_session_dup_draft_path(self);
  g_autofree char *folder = g_path_get_dirname(path);

  self->draft_timer = 0;
  g_clear_pointer(&config->calibration_file, g_free);
  g_mkdir_with_parents(folder, 0700);
  self->has_draft |= qs_config_write(config, path, NULL);
  return G_SOURCE_REMOVE;
}

void
qs_session_keep_draft(QsSession *self)
{
  /* The one on offer is not to be overwritten. */
  if (self->state.alert == QS_ALERT_DRAFT)
    return;
  if (!self->state.is_edited)
    qs_session_drop_draft(self);
  else if (!self->draft_timer)
    self->draft_timer = g_timeout_add(DRAFT_DELAY_MS, write_draft, self);
}
