/* Which engine the user asks for. It names programs and libraries, so it is never in a config. */
#pragma once

#include "core/graph/job.h"

typedef struct QsEngineMethods QsEngineMethods;

/* A row of the table of engines. */
typedef struct {
  const char *name;  /* "ort", for flags and JSON */
  const char *title; /* not yet translated */
  const QsEngineMethods *methods;
} QsEngineKind;

extern const QsEngineKind qs_engine_builtin;
extern const QsEngineKind qs_engine_ort;
extern const QsEngineKind qs_engine_openvino;
/* NULL-terminated; the builtin one is first. */
extern const QsEngineKind *const qs_engine_kinds[];
/* “auto” and the names of those, between “|”. */
extern const char qs_engine_names[];

/* Returns: (nullable): NULL for “auto”, as for any other word */
const QsEngineKind *qs_engine_kind_find(const char *name);

/* Reference-counted and unchanging. Each member may be NULL or 0. */
typedef struct {
  const QsEngineKind *kind; /* NULL for the target's runtime, if that is found */
  char *library;            /* a shared library, or a Python environment */
  char *via;                /* the command that starts the child process elsewhere */
  char *provider;           /* "NAME[:KEY=VALUE,…]" */
  guint timeout_s;          /* for one answer */
} QsEngineChoice;

/* Copies the strings of @wanted. Returns: (transfer full) */
QsEngineChoice *qs_engine_choice_new(const QsEngineChoice *wanted);
QsEngineChoice *qs_engine_choice_ref(QsEngineChoice *choice);
void qs_engine_choice_unref(QsEngineChoice *choice);

/* Whether @choice (nullable) asks for more than whatever is found. */
static inline gboolean
qs_engine_choice_insists(const QsEngineChoice *choice)
{
  return choice && (choice->kind || choice->library || choice->via || choice->provider);
}

/* Whether @error (nullable) is a runtime's refusal, crash or silence. */
static inline gboolean
qs_is_engine_failure(const GError *error)
{
  return g_error_matches(error, QS_ERROR, QS_ERROR_REFUSED) ||
         g_error_matches(error, QS_ERROR, QS_ERROR_ENGINE);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsEngineChoice, qs_engine_choice_unref)
