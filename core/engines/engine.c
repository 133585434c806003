#include "core/engines/engine-private.h"

#include <glib/gi18n-lib.h>

char *
qs_engine_info_dup_title(const QsEngineInfo *info)
{
  GString *title = g_string_new(_(info->kind->title));

  if (!qs_engine_info_is_builtin(info))
    g_string_append_printf(title, " %s", info->version);
  if (info->provider)
    g_string_append_printf(title, _(" with %s"), info->provider);
  if (info->via)
    g_string_append_printf(title, _(" through “%s”"), info->via);
  return g_string_free(title, FALSE);
}

void
qs_engine_free(QsEngine *engine)
{
  engine->info.kind->methods->free(engine);
}

const QsEngineInfo *
qs_engine_info(const QsEngine *engine)
{
  return &engine->info;
}

QsEngineSession *
qs_engine_load(QsEngine *engine, const QsModel *model, const QsGraph *graph, guint n_threads,
               QsLoadFlags flags, const QsJob *job, GError **error)
{
  return engine->info.kind->methods->load(engine, model, graph, MAX(n_threads, 1), flags, job,
                                          error);
}

static const QsEngineMethods *
methods_of(const QsEngineSession *session)
{
  return session->engine->info.kind->methods;
}

void
qs_engine_session_free(QsEngineSession *session)
{
  methods_of(session)->unload(session);
}

gboolean
qs_engine_session_start(QsEngineSession *session, GPtrArray *feeds, const QsJob *job,
                        GError **error)
{
  return methods_of(session)->start(session, feeds, job, error);
}

GPtrArray *
qs_engine_session_finish(QsEngineSession *session, const QsJob *job, GError **error)
{
  return methods_of(session)->finish(session, job, error);
}

GPtrArray *
qs_engine_session_run(QsEngineSession *session, GPtrArray *feeds, const QsJob *job, GError **error)
{
  return qs_engine_session_start(session, feeds, job, error)
             ? qs_engine_session_finish(session, job, error)
             : NULL;
}

gboolean
qs_engine_session_time(QsEngineSession *session, GPtrArray *feeds, guint n_runs, double *run_ms,
                       const QsJob *job, GError **error)
{
  return methods_of(session)->time(session, feeds, n_runs, run_ms, job, error);
}

GArray *
qs_engine_session_time_steps(QsEngineSession *session, GPtrArray *feeds, guint n_runs,
                             const QsJob *job, GError **error)
{
  g_return_val_if_fail(methods_of(session)->time_steps, NULL);
  return methods_of(session)->time_steps(session, feeds, n_runs, job, error);
}
