#include "app/ui/model/jobs.h"

#include <glib/gi18n.h>
#include <math.h>

#define PROGRESS_INTERVAL_MS 100
#define TELLING_PROGRESS 0.03

typedef struct {
  QsJobs *jobs; /* NULL once it is abandoned */
  const QsJobType *type;
  gpointer owner;
  QsTask task;
  QsWork *work;
  gpointer result;
  GError *error;
} Job;

struct QsJobs {
  QsNotifier *notifier;
  const QsProject *project;
  GPtrArray *running; /* of Job; each frees itself when its thread has ended */
  Job *activity;      /* (nullable): one of them */
  QsJobProgress progress;
  gint64 activity_start;
  guint progress_timer;
};

QsJobs *
qs_jobs_new(QsNotifier *notifier, const QsProject *project)
{
  return g_memdup2(&(QsJobs){notifier, project, g_ptr_array_new()}, sizeof(QsJobs));
}

void
qs_jobs_free(QsJobs *self)
{
  qs_jobs_stop(self);
  g_ptr_array_unref(self->running);
  g_free(self);
}

static void
remove_job(QsJobs *self, Job *job)
{
  qs_work_cancel(job->work);
  g_ptr_array_remove(self->running, job);
  job->jobs = NULL;
  if (job != self->activity)
    return;
  self->activity = NULL;
  g_free(self->progress.stage);
  self->progress = (QsJobProgress){0};
  g_clear_handle_id(&self->progress_timer, g_source_remove);
}

static Job *
find_job(const QsJobs *self, const QsJobType *type)
{
  for (guint i = 0; i < self->running->len; i++)
    if (((Job *)self->running->pdata[i])->type == type)
      return self->running->pdata[i];
  return NULL;
}

const QsTask *
qs_jobs_find(const QsJobs *self, const QsJobType *type)
{
  const Job *job = find_job(self, type);
  return job ? &job->task : NULL;
}

void
qs_jobs_abandon(QsJobs *self, const QsJobType *type)
{
  Job *job = find_job(self, type);

  if (!job)
    return;
  remove_job(self, job);
  qs_notify(self->notifier, QS_CHANGE_ACTIVITY);
}

void
qs_jobs_stop(QsJobs *self)
{
  while (self->running->len > 0)
    remove_job(self, self->running->pdata[0]);
}

void
qs_jobs_cancel_activity(QsJobs *self)
{
  if (self->activity && self->activity->type->accept_posted)
    qs_work_cancel(self->activity->work);
  else if (self->activity)
    qs_jobs_abandon(self, self->activity->type);
}

void
qs_jobs_follow(QsJobs *self, guint changes)
{
  for (guint i = self->running->len; changes & (QS_CHANGE_EDIT | QS_CHANGE_OPTIONS) && i-- > 0;) {
    const Job *job = self->running->pdata[i];

    if (!job->type->outlives_model &&
        qs_inputs_differ(&job->task.project, self->project, job->type->inputs))
      qs_jobs_abandon(self, job->type);
  }
}

static void
run_job(gpointer data, const QsJob *control)
{
  Job *job = data;

  job->result = job->type->run(&job->task, control, &job->error);
}

static void
deliver(QsJobs *self, Job *job)
{
  g_autoptr(QsNotifier) notifier = g_object_ref(self->notifier);
  const QsJobType *type = job->type;
  const GError *error = job->error;

  remove_job(self, job);
  qs_notifier_hold(notifier);
  qs_notify(notifier, QS_CHANGE_ACTIVITY);
  if (error && type->fails_quietly) {
    g_autofree char *text = g_strdup_printf("%s: %s", _(type->failure), error->message);
    qs_notify_note(notifier, text);
  }
  if (!error && type->accept)
    type->accept(job->owner, &job->task, job->result);
  qs_notifier_release(notifier);
  if (error && !type->fails_quietly && !g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    qs_notify_failure(notifier, _(type->failure), error->message);
  if (!error && type->signal)
    g_signal_emit_by_name(notifier, type->signal);
}

static void
end_job(gpointer data)
{
  Job *job = data;

  if (job->jobs)
    deliver(job->jobs, job);
  if (job->result)
    job->type->free_result(job->result);
  if (job->task.request)
    job->type->free_request(job->task.request);
  qs_project_clear(&job->task.project);
  g_clear_error(&job->error);
  g_free(job->task.path);
  g_free(job);
}

static gboolean
poll_progress(gpointer data)
{
  QsJobs *self = data;
  QsJobProgress *progress = &self->progress;
  const Job *job = self->activity;
  g_autoptr(GPtrArray) posted = qs_work_take_posted(job->work);
  double seconds = (double)(g_get_monotonic_time() - self->activity_start) / G_TIME_SPAN_SECOND;
  double before = progress->fraction;

  g_free(progress->stage);
  progress->stage = qs_work_dup_progress(job->work, &progress->fraction);
  /* Only these report shares of their time. */
  if (progress->activity >= QS_ACTIVITY_PROBING &&
      progress->fraction > MAX(before, TELLING_PROGRESS))
    progress->seconds_left = seconds * (1 - progress->fraction) / progress->fraction;
  qs_notifier_hold(self->notifier);
  for (guint i = 0; posted && i < posted->len; i++)
    job->type->accept_posted(job->owner, posted->pdata[i]);
  qs_notify(self->notifier, QS_CHANGE_ACTIVITY);
  qs_notifier_release(self->notifier);
  return G_SOURCE_CONTINUE;
}

void
qs_jobs_start(QsJobs *self, const QsJobType *type, gpointer owner, const char *path,
              gpointer request)
{
  g_return_if_fail(type->activity == QS_ACTIVITY_NONE || !self->activity);

  Job *job = g_new(Job, 1), *earlier = find_job(self, type);

  *job = (Job){self, type, owner, {qs_project_copy(self->project), g_strdup(path), request}};
  if (earlier)
    remove_job(self, earlier);
  g_ptr_array_add(self->running, job);
  job->work = qs_work_start(run_job, end_job, job);
  if (type->activity != QS_ACTIVITY_NONE) {
    self->activity = job;
    self->activity_start = g_get_monotonic_time();
    self->progress = (QsJobProgress){type->activity, .seconds_left = NAN};
    self->progress_timer = g_timeout_add(PROGRESS_INTERVAL_MS, poll_progress, self);
  }
  qs_notify(self->notifier, QS_CHANGE_ACTIVITY);
}

gboolean
qs_jobs_are_settling(const QsJobs *self)
{
  for (guint i = 0; i < self->running->len; i++) {
    const Job *job = self->running->pdata[i];

    if (job != self->activity && !job->type->is_unnoticed)
      return TRUE;
  }
  return FALSE;
}

const QsJobProgress *
qs_jobs_get_progress(const QsJobs *self)
{
  return &self->progress;
}

QsWork *
qs_jobs_get_work(const QsJobs *self)
{
  return self->activity->work;
}
