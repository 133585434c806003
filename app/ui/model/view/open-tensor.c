#include "app/ui/model/view/open-tensor.h"

typedef struct {
  QsTensorView *view;
  GError *error; /* shown in its place: a dialog at each edit would be too much */
} Outcome;

struct QsOpenTensor {
  QsContext context;
  const QsGraphView *view;
  QsPort port;
  Outcome outcome;
};

QsOpenTensor *
qs_open_tensor_new(const QsContext *context, const QsGraphView *view)
{
  return g_memdup2(&(QsOpenTensor){*context, view, {QS_NO_HANDLE}}, sizeof(QsOpenTensor));
}

static void
clear_outcome(Outcome *outcome)
{
  g_clear_pointer(&outcome->view, qs_tensor_view_unref);
  g_clear_error(&outcome->error);
}

static void
free_outcome(gpointer outcome)
{
  clear_outcome(outcome);
  g_free(outcome);
}

void
qs_open_tensor_free(QsOpenTensor *self)
{
  clear_outcome(&self->outcome);
  g_free(self);
}

void
qs_open_tensor_describe(const QsOpenTensor *self, QsState *state)
{
  state->port = self->port;
  state->tensor = self->outcome.view;
  state->tensor_problem = self->outcome.error ? self->outcome.error->message : NULL;
}

static gpointer
view_tensor(const QsTask *task, const QsJob *job, GError **error)
{
  const QsProject *project = &task->project;
  Outcome *outcome = g_new0(Outcome, 1);

  outcome->view = qs_view_tensor(project->model, project->config, project->samples,
                                 *(QsPort *)task->request, job, &outcome->error);
  return outcome;
}

static void
accept_tensor(gpointer owner, const QsTask *task, gpointer result)
{
  QsOpenTensor *self = owner;
  Outcome *outcome = result;

  clear_outcome(&self->outcome);
  self->outcome = (Outcome){g_steal_pointer(&outcome->view), g_steal_pointer(&outcome->error)};
  qs_notify(self->context.notifier, QS_CHANGE_TENSOR);
}

static const QsJobType tensor_job = {
    .run = view_tensor,
    .accept = accept_tensor,
    .free_result = free_outcome,
    .free_request = g_free,
};

static void
renew(QsOpenTensor *self)
{
  if (self->port.node == QS_NO_HANDLE)
    qs_jobs_abandon(self->context.jobs, &tensor_job);
  else
    qs_jobs_start(self->context.jobs, &tensor_job, self, NULL,
                  g_memdup2(&self->port, sizeof(QsPort)));
}

gboolean
qs_ports_equal(QsPort a, QsPort b)
{
  return a.node == b.node && a.is_input == b.is_input && a.slot == b.slot;
}

void
qs_open_tensor_toggle(QsOpenTensor *self, QsPort port)
{
  self->port = qs_ports_equal(self->port, port) ? (QsPort){QS_NO_HANDLE} : port;
  clear_outcome(&self->outcome);
  renew(self);
  qs_notify(self->context.notifier, QS_CHANGE_TENSOR);
}

void
qs_open_tensor_follow(QsOpenTensor *self, guint changes)
{
  if (self->port.node != QS_NO_HANDLE && self->port.node != qs_graph_view_get_cursor(self->view))
    qs_open_tensor_toggle(self, self->port);
  else if (changes & (QS_CHANGE_EDIT | QS_CHANGE_SAMPLES))
    renew(self);
}
