#include "app/ui/model/results/live-estimate.h"

/* An atomic box. An abandoned job may still be using it, hence the lock. */
typedef struct {
  GMutex mutex;
  QsEstimator *estimator; /* (nullable): made by the first job */
} Shared;

typedef struct {
  Shared *shared;
  QsProfile *earlier; /* (nullable) */
} Request;

struct QsLiveEstimate {
  QsContext context;
  const QsResults *results;
  Shared *shared; /* (nullable): it serves any config, and one set of options */
  QsResult figures;
};

QsLiveEstimate *
qs_live_estimate_new(const QsContext *context, const QsResults *results)
{
  return g_memdup2(&(QsLiveEstimate){*context, results}, sizeof(QsLiveEstimate));
}

static void
clear_shared(gpointer data)
{
  Shared *shared = data;

  g_clear_pointer(&shared->estimator, qs_estimator_free);
  g_mutex_clear(&shared->mutex);
}

static void
unref_shared(Shared *shared)
{
  g_atomic_rc_box_release_full(shared, clear_shared);
}

void
qs_live_estimate_free(QsLiveEstimate *self)
{
  g_clear_pointer(&self->shared, unref_shared);
  qs_result_clear(&self->figures);
  g_free(self);
}

static void
free_request(gpointer data)
{
  Request *request = data;

  unref_shared(request->shared);
  g_clear_pointer(&request->earlier, qs_profile_unref);
  g_free(request);
}

/* What fails here is for the next profile to report. */
static gpointer
estimate(const QsTask *task, const QsJob *job, GError **error)
{
  const Request *request = task->request;
  Shared *shared = request->shared;
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&shared->mutex);
  const QsProfileOptions options = qs_project_profile_options(&task->project);
  QsQuickEstimate figures;

  if (!shared->estimator)
    shared->estimator = qs_estimator_new(task->project.model, &options, job, NULL);
  if (!shared->estimator)
    return NULL;
  qs_estimator_set_earlier(shared->estimator, request->earlier);
  if (!qs_estimator_measure(shared->estimator, task->project.config, &figures, job, NULL))
    return NULL;
  return g_memdup2(&figures, sizeof figures);
}

static void
accept_estimate(gpointer owner, const QsTask *task, gpointer figures)
{
  qs_result_set(&((QsLiveEstimate *)owner)->figures, g_memdup2(figures, sizeof(QsQuickEstimate)),
                g_free, &task->project);
}

static const QsJobType estimate_job = {
    .run = estimate,
    .accept = accept_estimate,
    .free_result = g_free,
    .free_request = free_request,
    .inputs = QS_INPUT_ALL,
    .is_unnoticed = TRUE,
};

void
qs_live_estimate_follow(QsLiveEstimate *self, guint changes)
{
  const QsProject *project = self->context.project;
  const QsDocument *document = self->context.document;
  const QsInspection *inspection = qs_results_get_inspection(self->results);
  gboolean is_stale;
  QsProfile *profile = qs_results_get_profile(self->results, &is_stale);

  if (changes & QS_CHANGE_OPTIONS)
    g_clear_pointer(&self->shared, unref_shared);
  /* Its earlier time is that of the last profile. */
  if (changes & QS_CHANGE_PROFILE)
    qs_result_clear(&self->figures);
  if (qs_jobs_get_progress(self->context.jobs)->activity != QS_ACTIVITY_NONE) {
    qs_jobs_abandon(self->context.jobs, &estimate_job);
    return;
  }
  if (!(changes & QS_CHANGE_INSPECTION) || !inspection || inspection->needs_calibration ||
      !project->samples || project->emulates_saturation || (profile && !is_stale) ||
      !(qs_document_can_step(document, -1) || qs_document_can_step(document, 1)))
    return;
  if (!self->shared) {
    self->shared = g_atomic_rc_box_new0(Shared);
    g_mutex_init(&self->shared->mutex);
  }

  Request request = {g_atomic_rc_box_acquire(self->shared),
                     profile ? qs_profile_ref(profile) : NULL};
  qs_jobs_start(self->context.jobs, &estimate_job, self, NULL, g_memdup2(&request, sizeof request));
}

void
qs_live_estimate_describe(const QsLiveEstimate *self, QsState *state)
{
  const QsQuickEstimate *figures =
      qs_result_get_current(&self->figures, self->context.project, QS_INPUT_ALL);

  state->has_estimate = figures != NULL;
  if (figures)
    state->estimate = *figures;
}
