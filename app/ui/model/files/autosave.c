#include "app/ui/model/files/autosave.h"

#include <glib/gi18n.h>

#include "app/ui/model/files/config-reading.h"
#include "app/ui/model/files/draft.h"

#define DRAFT_DELAY_MS 700

struct QsAutosave {
  QsContext context;
  QsDraft *orphan; /* (nullable): what QS_ALERT_DRAFT would restore */
  QsDraft *draft;  /* (nullable) */
  guint timer;
};

QsAutosave *
qs_autosave_new(const QsContext *context)
{
  return g_memdup2(&(QsAutosave){*context}, sizeof(QsAutosave));
}

static void
drop_draft(QsAutosave *self)
{
  g_clear_handle_id(&self->timer, g_source_remove);
  g_clear_pointer(&self->draft, qs_draft_unref);
}

void
qs_autosave_free(QsAutosave *self)
{
  drop_draft(self);
  g_clear_pointer(&self->orphan, qs_draft_unref);
  g_free(self);
}

static void
accept_orphan(gpointer owner, const QsTask *task, gpointer reading)
{
  QsAutosave *self = owner;
  QsConfig *config = qs_config_reading_finish(reading, NULL, self->context.notifier);

  /* It is saved beside the user's config, not beside the draft. */
  g_free(config->calibration_file);
  config->calibration_file = g_strdup(self->context.project->config->calibration_file);
  drop_draft(self);
  self->draft = g_steal_pointer(&self->orphan);
  qs_draft_adopt(self->draft);
  qs_document_edit(self->context.document, config);
  qs_notify(self->context.notifier, QS_CHANGE_CONFIG);
}

static const QsJobType restore_job = {
    .run = qs_config_reading_run,
    .accept = accept_orphan,
    .free_result = qs_config_reading_free,
    .failure = N_("Cannot Restore the Edits"),
};

static void
on_answered(gpointer data, gboolean restores)
{
  QsAutosave *self = data;

  if (restores) {
    qs_jobs_start(self->context.jobs, &restore_job, self, qs_draft_get_path(self->orphan), NULL);
  } else {
    qs_draft_adopt(self->orphan);
    g_clear_pointer(&self->orphan, qs_draft_unref);
  }
}

void
qs_autosave_start(QsAutosave *self)
{
  drop_draft(self);
  g_clear_pointer(&self->orphan, qs_draft_unref);
  self->orphan = qs_draft_find_orphan(self->context.project->model->path);
  qs_notifier_withdraw(self->context.notifier, QS_ALERT_DRAFT);
  if (self->orphan)
    qs_notifier_set_alert(self->context.notifier, QS_ALERT_DRAFT,
                          _("Some edits for this model were never saved."), on_answered, self);
}

static gpointer
write_draft(const QsTask *task, const QsJob *job, GError **error)
{
  qs_draft_write(task->request, task->project.config);
  return NULL;
}

static const QsJobType write_job = {
    .run = write_draft,
    .free_request = (GDestroyNotify)qs_draft_unref,
    .is_unnoticed = TRUE,
};

static gboolean
on_draft_due(gpointer data)
{
  QsAutosave *self = data;

  if (qs_jobs_find(self->context.jobs, &write_job))
    return G_SOURCE_CONTINUE;
  self->timer = 0;
  if (!self->draft)
    self->draft = qs_draft_new(self->context.project->model->path);
  if (self->draft)
    qs_jobs_start(self->context.jobs, &write_job, self, NULL, g_atomic_rc_box_acquire(self->draft));
  return G_SOURCE_REMOVE;
}

void
qs_autosave_follow(QsAutosave *self, guint changes)
{
  if (!(changes & QS_CHANGE_CONFIG))
    return;
  if (!qs_document_is_edited(self->context.document))
    drop_draft(self);
  else if (!self->timer)
    self->timer = g_timeout_add(DRAFT_DELAY_MS, on_draft_due, self);
}

const char *
qs_autosave_get_path(const QsAutosave *self)
{
  return self->draft && !qs_jobs_find(self->context.jobs, &write_job)
             ? qs_draft_get_path(self->draft)
             : NULL;
}
