/* After each edit: the latency and accuracy at a glance. */
#include "app/ui/session-private.h"

/* It serves one set of options. An abandoned work may still be using it, hence the lock. */
struct QsSharedGlancer {
  GMutex mutex;
  QsGlancer *glancer; /* (nullable): made by the first work */
};

static void
clear_shared(gpointer data)
{
  QsSharedGlancer *shared = data;

  g_clear_pointer(&shared->glancer, qs_glancer_free);
  g_mutex_clear(&shared->mutex);
}

/* What fails here is for the next profile to report. */
static gpointer
glance(const QsWorkInput *input, const QsJob *job, GError **error)
{
  QsSharedGlancer *shared = input->request;
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&shared->mutex);
  QsGlance figures;

  if (!shared->glancer)
    shared->glancer = qs_glancer_new(input->model, &input->options, job, NULL);
  if (!shared->glancer || !qs_glancer_set_earlier(shared->glancer, input->earlier, job, NULL) ||
      !qs_glancer_measure(shared->glancer, input->config, &figures, job, NULL))
    return NULL;
  return g_memdup2(&figures, sizeof figures);
}

static guint
accept_glance(QsSession *self, const QsWorkInput *input, gpointer figures)
{
  self->state.has_glance = figures != NULL;
  if (figures)
    self->state.glance = *(QsGlance *)figures;
  return 0;
}

static const QsWorkType glance_work = {
    .slot = QS_SLOT_GLANCE,
    .run = glance,
    .free_result = g_free,
    .accept = accept_glance,
};

void
qs_session_forget_glance(QsSession *self, gboolean with_glancer)
{
  qs_session_abandon(self, QS_SLOT_GLANCE);
  self->state.has_glance = FALSE;
  if (with_glancer && self->glancer)
    g_atomic_rc_box_release_full(g_steal_pointer(&self->glancer), clear_shared);
}

void
qs_session_glance_if_needed(QsSession *self)
{
  const QsState *state = &self->state;

  if (!state->options.samples || !(state->can_undo || state->can_redo) ||
      (state->profile && !state->profile_is_stale) || state->activity != QS_ACTIVITY_NONE ||
      state->options.emulate_saturation || !state->inspection ||
      state->inspection->needs_calibration)
    return;
  if (!self->glancer) {
    self->glancer = g_atomic_rc_box_new0(QsSharedGlancer);
    g_mutex_init(&self->glancer->mutex);
  }
  qs_session_start_with(self, &glance_work,
                        (QsWorkInput){.earlier = state->profile,
                                      .request = g_atomic_rc_box_acquire(self->glancer),
                                      .clear_request = clear_shared});
}
