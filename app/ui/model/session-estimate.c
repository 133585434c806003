/* After each edit: the latency and accuracy at a glance. */
#include "app/ui/model/session-private.h"

/* It serves one set of options. An abandoned work may still be using it, hence the lock. */
struct QsSharedEstimator {
  GMutex mutex;
  QsEstimator *estimator; /* (nullable): made by the first work */
};

static void
clear_shared(gpointer data)
{
  QsSharedEstimator *shared = data;

  g_clear_pointer(&shared->estimator, qs_estimator_free);
  g_mutex_clear(&shared->mutex);
}

/* What fails here is for the next profile to report. */
static gpointer
estimate(const QsWorkInput *input, const QsJob *job, GError **error)
{
  QsSharedEstimator *shared = input->request;
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&shared->mutex);
  QsQuickEstimate figures;

  if (!shared->estimator)
    shared->estimator = qs_estimator_new(input->model, &input->options, job, NULL);
  if (!shared->estimator ||
      !qs_estimator_set_earlier(shared->estimator, input->earlier, job, NULL) ||
      !qs_estimator_measure(shared->estimator, input->config, &figures, job, NULL))
    return NULL;
  return g_memdup2(&figures, sizeof figures);
}

static guint
accept_estimate(QsSession *self, const QsWorkInput *input, gpointer figures)
{
  self->state.has_estimate = figures != NULL;
  if (figures)
    self->state.estimate = *(QsQuickEstimate *)figures;
  return 0;
}

static const QsWorkType estimate_work = {
    .slot = QS_SLOT_ESTIMATE,
    .run = estimate,
    .free_result = g_free,
    .accept = accept_estimate,
};

void
qs_session_forget_estimate(QsSession *self, gboolean with_estimator)
{
  qs_session_abandon(self, QS_SLOT_ESTIMATE);
  self->state.has_estimate = FALSE;
  if (with_estimator && self->estimator)
    g_atomic_rc_box_release_full(g_steal_pointer(&self->estimator), clear_shared);
}

void
qs_session_estimate_if_needed(QsSession *self)
{
  const QsState *state = &self->state;

  if (!state->options.samples || !(state->can_undo || state->can_redo) ||
      (state->profile && !state->profile_is_stale) || state->activity != QS_ACTIVITY_NONE ||
      state->options.emulate_saturation || !state->inspection ||
      state->inspection->needs_calibration)
    return;
  if (!self->estimator) {
    self->estimator = g_atomic_rc_box_new0(QsSharedEstimator);
    g_mutex_init(&self->estimator->mutex);
  }
  qs_session_start_with(self, &estimate_work,
                        (QsWorkInput){.earlier = state->profile,
                                      .request = g_atomic_rc_box_acquire(self->estimator),
                                      .clear_request = clear_shared});
}
