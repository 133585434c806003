/* Reading the config, and the reference that it names. */
#include "app/ui/model/session-private.h"

#include <glib/gi18n.h>

#include "core/config/config-file.h"
#include "core/formats/onnx/onnx.h"
#include "core/formats/paths.h"
#include "core/targets/target.h"

guint
qs_session_start_history(QsSession *self, QsConfig *config, const char *path)
{
  g_clear_pointer(&self->history, qs_history_free);
  g_clear_pointer(&self->applied, qs_config_unref);
  self->history = qs_history_new(config);
  qs_session_watch_config(self, path);
  self->may_calibrate = TRUE;
  return qs_session_follow_config(self);
}

typedef struct {
  QsConfig *config;
  /* Either file is of use without the other. */
  GError *config_error;
  GError *reference_error;
} Reading;

static void
free_reading(Reading *reading)
{
  g_clear_pointer(&reading->config, qs_config_unref);
  g_clear_error(&reading->config_error);
  g_clear_error(&reading->reference_error);
  g_free(reading);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reading, free_reading)

/* The one that is open already is not read again. */
static void
load_reference(const QsWorkInput *input, const char *path, Reading *reading, const QsJob *job)
{
  g_autofree char *absolute = qs_path_resolve(".", path);
  QsModel *known = input->config->reference_model;
  g_autoptr(QsModel) model = known && g_strcmp0(absolute, input->config->reference) == 0
                                 ? qs_model_ref(known)
                                 : qs_onnx_read(path, job, &reading->reference_error);

  if (model)
    qs_config_set_reference(reading->config, absolute, model);
}

static QsConfig *
read_checked(const char *path, const QsModel *model, GError **error)
{
  g_autoptr(QsConfig) config = qs_config_read(path, error);
  QsTargetChoice target;

  if (!config || !qs_config_check(config, model->graph, error))
    return NULL;
  if (!qs_target_parse(config->target, &target, error)) {
    g_prefix_error(error, "%s: ", path);
    return NULL;
  }
  return g_steal_pointer(&config);
}

/* The request, if any, is the path of a reference that wins over the config's. */
static gpointer
read_config(const QsWorkInput *input, const QsJob *job, GError **error)
{
  g_autoptr(Reading) reading = g_new0(Reading, 1);

  if (input->path)
    reading->config =
        read_checked(input->path, input->model, input->request ? &reading->config_error : error);
  if (!reading->config && !input->request)
    return NULL;
  if (!reading->config)
    reading->config = qs_config_new();
  if (input->request || reading->config->reference)
    load_reference(input, input->request ? input->request : reading->config->reference, reading,
                   job);
  return g_steal_pointer(&reading);
}

/* Returns: (transfer full) */
static QsConfig *
take_config(QsSession *self, Reading *reading)
{
  if (reading->config_error)
    g_signal_emit_by_name(self, "failed", _("Cannot Use the Config"),
                          reading->config_error->message);
  if (reading->reference_error)
    g_signal_emit_by_name(self, "failed", _("Cannot Open the Reference"),
                          reading->reference_error->message);
  return g_steal_pointer(&reading->config);
}

static guint
accept_config(QsSession *self, const QsWorkInput *input, gpointer reading)
{
  QsConfig *config = take_config(self, reading);

  if (!config->reference)
    qs_config_set_reference(config, input->config->reference, input->config->reference_model);
  return qs_session_start_history(self, config,
                                  ((Reading *)reading)->config_error ? NULL : input->path);
}

static const QsWorkType config_work = {
    .slot = QS_SLOT_CONFIG,
    .run = read_config,
    .free_result = (GDestroyNotify)free_reading,
    .accept = accept_config,
    .failure = N_("Cannot Use the Config"),
};

void
qs_session_read_config(QsSession *self, const char *path, const char *reference)
{
  qs_session_start_with(
      self, &config_work,
      (QsWorkInput){.path = (char *)path,
                    .request = reference
                                   ? g_atomic_rc_box_dup(strlen(reference) + 1, (char *)reference)
                                   : NULL});
}

void
qs_session_open_config(QsSession *self, const char *path)
{
  qs_session_read_config(self, path, NULL);
  qs_session_emit_changed(self, 0);
}

/* A file that names no reference keeps the one that it was opened with. */
static guint
accept_outside_edit(QsSession *self, const QsWorkInput *input, gpointer reading)
{
  const QsConfig *saved = qs_history_saved(self->history);
  g_autoptr(QsConfig) config = take_config(self, reading);
  g_autofree char *name = g_filename_display_basename(input->path);
  g_autofree char *text =
      g_strdup_printf(_("%s was changed in another program, and you have unsaved edits."), name);

  if (!config->reference)
    qs_config_set_reference(config, saved->reference, saved->reference_model);
  if (self->state.alert != QS_ALERT_DRAFT)
    qs_session_set_alert(self, QS_ALERT_NONE, NULL);
  if (qs_config_equal(config, saved)) {
    self->state.file_is_ahead = FALSE;
    /* Only its comments may have changed, which the next save is to keep. */
    if (!self->state.is_edited)
      qs_history_amend(self->history, g_steal_pointer(&config));
    return qs_session_follow_config(self);
  }
  qs_session_set_alert(self, QS_ALERT_OUTSIDE_EDIT, text);
  self->offered = g_steal_pointer(&config);
  if (!self->state.is_edited) {
    qs_session_answer_alert(self, TRUE);
    qs_session_emit_file_notice(self, _("Reloaded %s"), input->path);
  }
  return 0;
}

static const QsWorkType outside_edit_work = {
    .slot = QS_SLOT_CONFIG,
    .run = read_config,
    .free_result = (GDestroyNotify)free_reading,
    .accept = accept_outside_edit,
    .failure = N_("Cannot Reload the Config"),
    .fails_quietly = TRUE,
};

void
qs_session_reread_config(QsSession *self)
{
  if (self->works[QS_SLOT_CONFIG] && self->work_types[QS_SLOT_CONFIG] != &outside_edit_work)
    return;
  qs_session_start(self, &outside_edit_work, self->state.config_path);
  qs_session_emit_changed(self, 0);
}

void
qs_session_stop_rereading_config(QsSession *self)
{
  if (self->works[QS_SLOT_CONFIG] && self->work_types[QS_SLOT_CONFIG] == &outside_edit_work)
    qs_session_abandon(self, QS_SLOT_CONFIG);
}

static guint
accept_draft(QsSession *self, const QsWorkInput *input, gpointer reading)
{
  QsConfig *config = take_config(self, reading);

  /* It is saved beside the user's config, not beside the draft. */
  g_free(config->calibration_file);
  config->calibration_file = g_strdup(self->state.config->calibration_file);
  qs_session_drop_draft(self);
  self->draft = g_steal_pointer(&self->orphan);
  qs_draft_adopt(self->draft);
  qs_session_edit(self, config);
  return QS_CHANGE_CONFIG;
}

static const QsWorkType draft_work = {
    .slot = QS_SLOT_CONFIG,
    .run = read_config,
    .free_result = (GDestroyNotify)free_reading,
    .accept = accept_draft,
    .failure = N_("Cannot Restore the Edits"),
};

void
qs_session_answer_alert(QsSession *self, gboolean accepts)
{
  g_autoptr(QsRevision) offered =
      self->offered ? qs_revision_new(g_steal_pointer(&self->offered)) : NULL;
  QsAlert alert = self->state.alert;
  guint changes = QS_CHANGE_CONFIG;

  qs_session_set_alert(self, QS_ALERT_NONE, NULL);
  if (alert == QS_ALERT_DRAFT && accepts) {
    qs_session_start(self, &draft_work, qs_draft_get_path(self->orphan));
  } else if (alert == QS_ALERT_DRAFT) {
    qs_session_drop_orphan(self);
  } else if (offered) {
    self->state.file_is_ahead = FALSE;
    qs_history_mark_saved(self->history, offered);
    if (accepts) {
      qs_history_push(self->history, qs_config_copy(offered->config));
      self->may_calibrate = TRUE;
      changes = qs_session_follow_config(self);
    }
  }
  qs_session_emit_changed(self, changes);
}

static gpointer
read_reference(const QsWorkInput *input, const QsJob *job, GError **error)
{
  return input->path ? qs_onnx_read(input->path, job, error) : NULL;
}

static guint
accept_reference(QsSession *self, const QsWorkInput *input, gpointer reference)
{
  g_autofree char *path = input->path ? qs_path_resolve(".", input->path) : NULL;
  QsConfig *config = qs_config_copy(self->state.config);

  qs_config_set_reference(config, path, reference);
  qs_session_edit(self, config);
  return 0;
}

static const QsWorkType reference_work = {
    .slot = QS_SLOT_REFERENCE,
    .run = read_reference,
    .free_result = (GDestroyNotify)qs_model_unref,
    .accept = accept_reference,
    .failure = N_("Cannot Open the Reference"),
};

void
qs_session_open_reference(QsSession *self, const char *path)
{
  qs_session_start(self, &reference_work, path);
  qs_session_emit_changed(self, 0);
}
