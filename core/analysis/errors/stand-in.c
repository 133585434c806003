#include "core/analysis/errors/stand-in.h"

#include "core/analysis/errors/reference.h"

GPtrArray *
qs_stand_in_compute(const QsStandIn *self, GPtrArray *feeds, const QsJob *job, GError **error)
{
  g_autoptr(GPtrArray) adapted = qs_adapt_feeds(self->model, self->running, feeds, error);
  g_autoptr(GPtrArray) outputs = !adapted ? NULL
                                 : self->runner
                                     ? qs_runner_compute(self->runner, adapted, job, error)
                                     : qs_engine_session_run(self->session, adapted, job, error);

  return outputs ? qs_adapt_outputs(self->model, self->running, outputs, error) : NULL;
}

static GPtrArray *
compute(gconstpointer data, GPtrArray *feeds, const QsJob *job, GError **error)
{
  return qs_stand_in_compute(data, feeds, job, error);
}

QsRunnable
qs_stand_in_as_runnable(const QsStandIn *self)
{
  return (QsRunnable){compute, self};
}
