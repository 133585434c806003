#include "app/ui/model/work.h"

struct QsWork {
  QsWorkInput input;
  QsWorkFunc func;
  GDestroyNotify free_result;
  QsWorkDoneFunc done;
  gpointer user_data;
  GCancellable *cancellable;
  GApplication *application; /* (nullable) */
  gpointer result;
  GError *error;
  gboolean is_abandoned;

  GMutex mutex; /* guards the next three */
  double fraction;
  char *stage;
  GPtrArray *posted;
};

void
qs_work_input_copy(const QsWorkInput *input, QsWorkInput *copy)
{
  *copy = *input;
  copy->path = g_strdup(input->path);
  copy->folding.collapsed = g_strdupv(input->folding.collapsed);
  if (input->request)
    copy->request = g_atomic_rc_box_acquire(input->request);
  if (input->model)
    qs_model_ref(input->model);
  if (input->revision)
    qs_revision_ref(input->revision);
  if (input->earlier)
    qs_profile_ref(input->earlier);
  if (input->candidate)
    copy->candidate = qs_config_copy(input->candidate);
  if (input->options.reference)
    qs_model_ref(input->options.reference);
  if (input->options.samples)
    qs_samples_ref(input->options.samples);
}

void
qs_work_input_clear(QsWorkInput *input)
{
  if (input->request)
    g_atomic_rc_box_release_full(g_steal_pointer(&input->request), input->clear_request);
  g_clear_pointer(&input->folding.collapsed, g_strfreev);
  g_clear_pointer(&input->path, g_free);
  g_clear_pointer(&input->model, qs_model_unref);
  g_clear_pointer(&input->revision, qs_revision_unref);
  input->config = NULL;
  g_clear_pointer(&input->earlier, qs_profile_unref);
  g_clear_pointer(&input->candidate, qs_config_unref);
  g_clear_pointer(&input->options.reference, qs_model_unref);
  g_clear_pointer(&input->options.samples, qs_samples_unref);
}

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

  work->result = work->func(&work->input, &job, &work->error);
  g_task_return_boolean(task, TRUE);
}

static void
finish(GObject *source, GAsyncResult *task, gpointer data)
{
  QsWork *work = data;

  if (!work->is_abandoned)
    work->done(work, work->result, work->error, work->user_data);

  if (work->result)
    work->free_result(work->result);
  if (work->application)
    g_application_release(work->application);
  g_clear_object(&work->application);
  g_clear_error(&work->error);
  g_object_unref(work->cancellable);
  qs_work_input_clear(&work->input);
  g_clear_pointer(&work->posted, g_ptr_array_unref);
  g_mutex_clear(&work->mutex);
  g_free(work->stage);
  g_free(work);
}

QsWork *
qs_work_start(const QsWorkInput *input, QsWorkFunc func, GDestroyNotify free_result,
              QsWorkDoneFunc done, gpointer user_data)
{
  QsWork *work = g_new(QsWork, 1);
  g_autoptr(GTask) task = g_task_new(NULL, NULL, finish, work);

  *work = (QsWork){.func = func, .free_result = free_result, .done = done, .user_data = user_data};
  qs_work_input_copy(input, &work->input);
  g_mutex_init(&work->mutex);
  work->cancellable = g_cancellable_new();
  if (g_set_object(&work->application, g_application_get_default()))
    g_application_hold(work->application);
  g_task_set_task_data(task, work, NULL);
  g_task_run_in_thread(task, run_in_thread);
  return work;
}

void
qs_work_abandon(QsWork *work)
{
  work->is_abandoned = TRUE;
  qs_work_interrupt(work);
}

void
qs_work_interrupt(QsWork *work)
{
  g_cancellable_cancel(work->cancellable);
}

typedef struct {
  gpointer data;
  GDestroyNotify release;
} Reference;

static void
release_in_thread(GTask *task, gpointer source, gpointer data, GCancellable *cancellable)
{
  Reference *reference = data;

  reference->release(reference->data);
  g_task_return_boolean(task, TRUE);
}

static void
start_release(gpointer reference)
{
  g_autoptr(GTask) task = g_task_new(NULL, NULL, NULL, NULL);

  g_task_set_task_data(task, reference, g_free);
  g_task_run_in_thread(task, release_in_thread);
}

void
qs_release_later(gpointer data, GDestroyNotify release)
{
  if (data)
    g_idle_add_once(start_release, g_memdup2(&(Reference){data, release}, sizeof(Reference)));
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
  GPtrArray *posted;

  g_mutex_lock(&work->mutex);
  posted = g_steal_pointer(&work->posted);
  g_mutex_unlock(&work->mutex);
  return posted;
}

const QsWorkInput *
qs_work_get_input(const QsWork *work)
{
  return &work->input;
}

char *
qs_work_dup_progress(QsWork *work, double *fraction)
{
  char *stage;

  g_mutex_lock(&work->mutex);
  *fraction = work->fraction;
  stage = g_strdup(work->stage);
  g_mutex_unlock(&work->mutex);
  return stage;
}
