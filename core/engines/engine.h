/* Engines: what loads, runs and times a graph. One is our own kernels, and the others are the
 * user's runtimes, in a child process here or on another machine.
 *
 * An engine belongs to one job, and so to one thread. When a runtime refuses a model, a call fails
 * with QS_ERROR_REFUSED and the runtime's own words. When it crashes or stops answering, the call
 * fails with QS_ERROR_ENGINE, and its sessions are lost; the next load starts it again. */
#pragma once

#include "core/engines/choice.h"
#include "core/engines/timing.h"
#include "core/graph/model.h"
#include "core/targets/target.h"

/* Where a figure was measured. Its strings are interned, so a result keeps a plain copy. */
typedef struct {
  const QsEngineKind *kind;
  const char *version;  /* "1.32.0" */
  const char *cpu;      /* the name of its processor */
  const char *machine;  /* "x86_64", "aarch64" */
  const char *library;  /* (nullable): its path on that machine */
  const char *via;      /* (nullable) */
  const char *provider; /* (nullable): its name alone */
  /* (nullable), translated: why the builtin one stands in, and how to get the real times. */
  const char *advice;
} QsEngineInfo;

static inline gboolean
qs_engine_info_is_builtin(const QsEngineInfo *info)
{
  return info->kind == &qs_engine_builtin;
}

/* "ONNX Runtime 1.32.0", with its provider and its command if it has those; or "Quantscope’s own
 * kernels". Returns: (transfer full) */
char *qs_engine_info_dup_title(const QsEngineInfo *info);

/* The runtimes that are found where @choice looks, whatever its kind; the one that it would take
 * comes first of each kind. Returns: (transfer full): of QsEngineInfo, without the builtin one */
GArray *qs_engines_find(const QsEngineChoice *choice, const QsJob *job, GError **error);

/* For a config that names no target. @target: (out): that of the machine which @choice leads to; or
 * NULL if the default fits. */
gboolean qs_engine_find_target(const QsEngineChoice *choice, const QsTarget **target,
                               const QsJob *job, GError **error);

typedef struct QsEngine QsEngine;
typedef struct QsEngineSession QsEngineSession;

/* Fails only where @choice asks for what is not to be had; else the builtin engine stands in.
 * @choice: (nullable): NULL for the builtin one. @target: its runtime is what “auto” means, and its
 * options are set in each session. Returns: (transfer full) */
QsEngine *qs_engine_open(const QsEngineChoice *choice, const QsTargetChoice *target,
                         const QsJob *job, GError **error);
/* Its sessions must be freed first. */
void qs_engine_free(QsEngine *engine);
const QsEngineInfo *qs_engine_info(const QsEngine *engine);

typedef enum {
  /* qs_engine_session_time_steps() is to be its first run. That may slow the session for good, so
   * totals come from another. */
  QS_LOAD_FOR_STEPS = 1 << 0,
} QsLoadFlags;

/* @graph: @model's, or standard ONNX that is derived from it; a runtime gets it as an export would
 * be, with default options. Only @model must outlive the call. Returns: (transfer full) */
QsEngineSession *qs_engine_load(QsEngine *engine, const QsModel *model, const QsGraph *graph,
                                guint n_threads, QsLoadFlags flags, const QsJob *job,
                                GError **error);
void qs_engine_session_free(QsEngineSession *session);

/* @feeds: of QsTensor, as qs_graph_list_feeds() orders them. They must not change afterwards, since
 * the same list is not sent twice in a row.
 * Returns: (transfer full): of QsTensor, for each output of the graph */
GPtrArray *qs_engine_session_run(QsEngineSession *session, GPtrArray *feeds, const QsJob *job,
                                 GError **error);
/* The same in two halves, so that the caller can compute while a runtime does. No other call may go
 * to the engine in between. */
gboolean qs_engine_session_start(QsEngineSession *session, GPtrArray *feeds, const QsJob *job,
                                 GError **error);
GPtrArray *qs_engine_session_finish(QsEngineSession *session, const QsJob *job, GError **error);

/* Runs @n_runs times in a row, and fills @run_ms. The first is slow if another session ran last.
 * No thread of the engine is busy afterwards. */
gboolean qs_engine_session_time(QsEngineSession *session, GPtrArray *feeds, guint n_runs,
                                double *run_ms, const QsJob *job, GError **error);

/* One node of the graph that the runtime made for itself. */
typedef struct {
  const char *op;     /* interned, in the runtime's words */
  const char *kernel; /* interned: its kernel or provider, or empty */
  /* The node of the loaded graph whose work it mainly does; or, for a change of layout that the
   * runtime added, the node that needs it. QS_NO_HANDLE if that is not known. */
  QsHandle node;
  gboolean changes_layout;
  gboolean converts; /* it is a Q, a DQ or a Cast */
  gboolean is_integer;
  gboolean is_half; /* it computes in FP16 */
  QsSummary time;   /* in ms */
  double least_ms;
} QsEngineStep;

/* Times the steps of @n_runs runs, after one that does not count; once for a session, and not on
 * the builtin engine. Returns: (transfer full): of QsEngineStep, in the order of the run */
GArray *qs_engine_session_time_steps(QsEngineSession *session, GPtrArray *feeds, guint n_runs,
                                     const QsJob *job, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsEngine, qs_engine_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsEngineSession, qs_engine_session_free)
