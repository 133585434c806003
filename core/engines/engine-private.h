/* What an engine implements; engine.h says what each function does. An implementation has these
 * structs as the first members of its own. */
#pragma once

#include "core/engines/engine.h"

struct QsEngine {
  QsEngineInfo info;
  QsTargetChoice target;
};

struct QsEngineSession {
  QsEngine *engine;
};

struct QsEngineMethods {
  void (*free)(QsEngine *engine);
  QsEngineSession *(*load)(QsEngine *engine, const QsModel *model, const QsGraph *graph,
                           guint n_threads, QsLoadFlags flags, const QsJob *job, GError **error);
  void (*unload)(QsEngineSession *session);
  gboolean (*start)(QsEngineSession *session, GPtrArray *feeds, const QsJob *job, GError **error);
  GPtrArray *(*finish)(QsEngineSession *session, const QsJob *job, GError **error);
  gboolean (*time)(QsEngineSession *session, GPtrArray *feeds, guint n_runs, double *run_ms,
                   const QsJob *job, GError **error);
  /* (nullable) */
  GArray *(*time_steps)(QsEngineSession *session, GPtrArray *feeds, guint n_runs, const QsJob *job,
                        GError **error);
};

/* @advice: (nullable): see QsEngineInfo. Returns: (transfer full) */
QsEngine *qs_builtin_engine_new(const QsTargetChoice *target, const char *advice);
