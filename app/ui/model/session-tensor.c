/* The tensor whose numbers the inspector shows. */
#include "app/ui/model/session-private.h"

#include <glib/gi18n.h>

typedef struct {
  QsTensorView *view;
  GError *error; /* shown in its place: a dialog at each edit would be too much */
} Outcome;

static void
free_outcome(gpointer data)
{
  Outcome *outcome = data;

  g_clear_pointer(&outcome->view, qs_tensor_view_unref);
  g_clear_error(&outcome->error);
  g_free(outcome);
}

static gpointer
view_tensor(const QsWorkInput *input, const QsJob *job, GError **error)
{
  Outcome *outcome = g_new0(Outcome, 1);

  outcome->view = qs_view_tensor(input->model, input->config, input->options.samples,
                                 *(QsPort *)input->request, job, &outcome->error);
  return outcome;
}

static void
clear_tensor(QsState *state)
{
  g_clear_pointer(&state->tensor, qs_tensor_view_unref);
  g_clear_pointer(&state->tensor_problem, g_free);
}

static guint
accept_tensor(QsSession *self, const QsWorkInput *input, gpointer result)
{
  Outcome *outcome = result;

  clear_tensor(&self->state);
  self->state.tensor = g_steal_pointer(&outcome->view);
  self->state.tensor_problem = outcome->error ? g_strdup(outcome->error->message) : NULL;
  return QS_CHANGE_TENSOR;
}

static const QsWorkType tensor_work = {
    .slot = QS_SLOT_TENSOR,
    .run = view_tensor,
    .free_result = free_outcome,
    .accept = accept_tensor,
};

void
qs_session_renew_tensor(QsSession *self)
{
  if (self->state.port.node != QS_NO_HANDLE)
    qs_session_start_with(
        self, &tensor_work,
        (QsWorkInput){.request = g_atomic_rc_box_dup(sizeof(QsPort), &self->state.port)});
}

void
qs_session_close_tensor(QsSession *self)
{
  qs_session_abandon(self, QS_SLOT_TENSOR);
  clear_tensor(&self->state);
  self->state.port = (QsPort){QS_NO_HANDLE};
}

void
qs_session_toggle_tensor(QsSession *self, QsPort port)
{
  gboolean was_open = qs_state_shows_port(&self->state, port);

  qs_session_close_tensor(self);
  if (!was_open)
    self->state.port = port;
  qs_session_renew_tensor(self);
  qs_session_emit_changed(self, QS_CHANGE_TENSOR);
}

gboolean
qs_state_shows_port(const QsState *state, QsPort port)
{
  return state->port.node == port.node && state->port.is_input == port.is_input &&
         state->port.slot == port.slot;
}

static void
release_view(gpointer view)
{
  qs_tensor_view_unref(*(QsTensorView **)view);
}

static gpointer
save_tensor(const QsWorkInput *input, const QsJob *job, GError **error)
{
  qs_tensor_view_save(*(QsTensorView **)input->request, input->path, error);
  return NULL;
}

static const QsWorkType save_work = {
    .slot = QS_SLOT_ACTIVITY,
    .activity = QS_ACTIVITY_EXPORTING,
    .run = save_tensor,
    .accept = qs_session_accept_export,
    .failure = N_("Cannot Save the Tensor"),
};

void
qs_session_save_tensor(QsSession *self, const char *path)
{
  QsTensorView *view = self->state.tensor ? qs_tensor_view_ref(self->state.tensor) : NULL;

  if (view)
    qs_session_start_activity(self, &save_work,
                              (QsWorkInput){.path = (char *)path,
                                            .request = g_atomic_rc_box_dup(sizeof(gpointer), &view),
                                            .clear_request = release_view});
}
