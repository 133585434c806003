#include "app/ui/model/files/sample-files.h"

#include <glib/gi18n.h>

struct QsSampleFiles {
  QsContext context;
  char *path;        /* (nullable): the one to read next */
  char *next_labels; /* (nullable): to be read after it */
  gboolean is_due;
  QsSampleOptions options; /* that they were last read with */
  QsResult labelled;
  char *labels_path;
};

QsSampleFiles *
qs_sample_files_new(const QsContext *context)
{
  return g_memdup2(&(QsSampleFiles){*context}, sizeof(QsSampleFiles));
}

void
qs_sample_files_free(QsSampleFiles *self)
{
  qs_result_clear(&self->labelled);
  g_free(self->path);
  g_free(self->next_labels);
  g_free(self->labels_path);
  g_free(self);
}

static void
replace_text(char **text, const char *replacement)
{
  char *old = *text;

  *text = g_strdup(replacement);
  g_free(old);
}

static gpointer
read_labels(const QsTask *task, const QsJob *job, GError **error)
{
  return task->path && task->project.samples
             ? qs_samples_with_labels(task->project.samples, task->path, error)
             : NULL;
}

static void
accept_labels(gpointer owner, const QsTask *task, gpointer labelled)
{
  QsSampleFiles *self = owner;

  qs_result_set(&self->labelled, labelled ? qs_samples_ref(labelled) : NULL,
                (GDestroyNotify)qs_samples_unref, &task->project);
  replace_text(&self->labels_path, task->path);
  qs_notify(self->context.notifier, QS_CHANGE_OPTIONS);
}

static const QsJobType labels_job = {
    .run = read_labels,
    .accept = accept_labels,
    .free_result = (GDestroyNotify)qs_samples_unref,
    .failure = N_("Cannot Use the Labels"),
    .inputs = QS_INPUT_SAMPLES,
};

static gpointer
read_samples(const QsTask *task, const QsJob *job, GError **error)
{
  return task->path ? qs_project_open_samples(&task->project, task->path, NULL, error) : NULL;
}

static void
accept_samples(gpointer owner, const QsTask *task, gpointer samples)
{
  QsSampleFiles *self = owner;
  g_autofree char *labels = g_steal_pointer(&self->next_labels);

  qs_document_set_samples(self->context.document, samples);
  if (labels)
    qs_jobs_start(self->context.jobs, &labels_job, self, labels, NULL);
  if (samples && qs_samples_reading(samples))
    qs_notify_success(self->context.notifier, qs_samples_reading(samples));
}

static const QsJobType samples_job = {
    .run = read_samples,
    .accept = accept_samples,
    .free_result = (GDestroyNotify)qs_samples_unref,
    .failure = N_("Cannot Use the Samples"),
};

void
qs_sample_files_open(QsSampleFiles *self, const char *path)
{
  replace_text(&self->path, path);
  g_clear_pointer(&self->next_labels, g_free);
  self->is_due = TRUE;
  qs_notify(self->context.notifier, QS_CHANGE_ACTIVITY);
}

void
qs_sample_files_open_labels(QsSampleFiles *self, const char *path)
{
  if (self->is_due || qs_jobs_find(self->context.jobs, &samples_job))
    replace_text(&self->next_labels, path);
  else
    qs_jobs_start(self->context.jobs, &labels_job, self, path, NULL);
}

/* Samples that failed are tried again, unless there are good ones. */
void
qs_sample_files_renew(QsSampleFiles *self)
{
  const QsSamples *samples = self->context.project->samples;

  if (samples && !self->is_due && !qs_jobs_find(self->context.jobs, &samples_job)) {
    replace_text(&self->path, qs_samples_path(samples));
    replace_text(&self->next_labels, qs_sample_files_get_labelled(self) ? self->labels_path : NULL);
  }
  self->is_due = TRUE;
}

void
qs_sample_files_follow(QsSampleFiles *self)
{
  const QsProject *project = self->context.project;

  if (!qs_sample_files_get_labelled(self))
    qs_result_clear(&self->labelled);
  if (!qs_sample_options_equal(&self->options, &project->config->samples))
    qs_sample_files_renew(self);
  if (!self->is_due)
    return;
  self->is_due = FALSE;
  self->options = project->config->samples;
  if (self->path || project->samples)
    qs_jobs_start(self->context.jobs, &samples_job, self, self->path, NULL);
}

QsSamples *
qs_sample_files_get_labelled(const QsSampleFiles *self)
{
  return qs_result_get_current(&self->labelled, self->context.project, QS_INPUT_SAMPLES);
}
