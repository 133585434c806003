/* Which engine a document is measured in, and which there are to choose from. The choice names
 * programs, so it is kept in the user's settings and never in a config. */
#pragma once

#include "app/ui/model/state.h"

/* The name of the engine that the user has described, beside “auto” and the names of the kinds. */
#define QS_OWN_ENGINE "own"

typedef struct QsEngines QsEngines;

/* Gives the document the engine that was chosen last. Returns: (transfer full) */
QsEngines *qs_engines_new(const QsContext *context);
void qs_engines_free(QsEngines *self);
void qs_engines_follow(QsEngines *self, guint changes);
void qs_engines_describe(const QsEngines *self, QsState *state);

/* Looks for the runtimes of this machine, in the background. */
void qs_engines_search(QsEngines *self);
void qs_engines_choose(QsEngines *self, const char *name);
/* An activity. If @wanted starts, it becomes the user's own engine, and is chosen. */
void qs_engines_try(QsEngines *self, const QsEngineChoice *wanted);
