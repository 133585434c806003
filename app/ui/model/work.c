#include "app/ui/model/work.h"

struct QsWork {
  void (*run)(gpointer data, const QsJob *job);
  void (*done)(gpointer data);
  gpointer data;
  GCancellable *cancellable;
  GApplication *application; /* (nullable) */

  GMutex mutex; /* guards the next three */
  double fraction;
  char *stage;
  GPtrArray *posted;
};

static void
store_progress(double fraction, const char *stage, gpointer data)
{
  QsWork *work = data;

  g_mutex_lock(&work->mutex);
  work->fraction = fraction;
  g_free(work->stage);
  work->stage = g_strdup(stage);
  g_mutex_unlock(&work->mutex);
}

static void
run_in_thread(GTask *task, gpointer source, gpointer data, GCancellable *cancellable)
{
  QsWork *work = data;
  QsJob job = {work->cancellable, store_progress, work};

  work->run(work->data, &job);
  g_task_return_boolean(task, TRUE);
}

static void
finish(GObject *source, GAsyncResult *task, gpointer data)
{
  QsWork *work = data;

  work->done(work->data);
  if (work->application)
    g_application_release(work->application);
  g_clear_object(&work->application);
  g_object_unref(work->cancellable);
  g_clear_pointer(&work->posted, g_ptr_array_unref);
  g_mutex_clear(&work->mutex);
  g_free(work->stage);
  g_free(work);
}

QsWork *
qs_work_start(void (*run)(gpointer data, const QsJob *job), void (*done)(gpointer data),
              gpointer data)
{
  QsWork *work = g_new(QsWork, 1);
  g_autoptr(GTask) task = g_task_new(NULL, NULL, finish, work);

  *work = (QsWork){run, done, data};
  g_mutex_init(&work->mutex);
  work->cancellable = g_cancellable_new();
  if (g_set_object(&work->application, g_application_get_default()))
    g_application_hold(work->application);
  g_task_set_task_data(task, work, NULL);
  g_task_run_in_thread(task, run_in_thread);
  return work;
}

void
qs_work_cancel(QsWork *work)
{
  g_cancellable_cancel(work->cancellable);
}

static void
release_in_thread(GTask *task, gpointer source, gpointer model, GCancellable *cancellable)
{
  qs_model_unref(model);
  g_task_return_boolean(task, TRUE);
}

static void
start_release(gpointer model)
{
  g_autoptr(GTask) task = g_task_new(NULL, NULL, NULL, NULL);

  g_task_set_task_data(task, model, NULL);
  g_task_run_in_thread(task, release_in_thread);
}

void
qs_release_later(QsModel *model)
{
  if (model)
    g_idle_add_once(start_release, model);
}

void
qs_work_post(const QsJob *job, gpointer item, GDestroyNotify free_item)
{
  QsWork *work = job->user_data;

  g_mutex_lock(&work->mutex);
  if (!work->posted)
    work->posted = g_ptr_array_new_with_free_func(free_item);
  g_ptr_array_add(work->posted, item);
  g_mutex_unlock(&work->mutex);
}

GPtrArray *
qs_work_take_posted(QsWork *work)
{
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&work->mutex);

  return g_steal_pointer(&work->posted);
}

char *
qs_work_dup_progress(QsWork *work, double *fraction)
{
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&work->mutex);

  *fraction = work->fraction;
  return g_strdup(work->stage);
}
