/* Keeps a draft of a document's unsaved edits, and offers one that a crash has left. */
#pragma once

#include "app/ui/model/jobs.h"

typedef struct QsAutosave QsAutosave;

/* Returns: (transfer full) */
QsAutosave *qs_autosave_new(const QsContext *context);
void qs_autosave_free(QsAutosave *self);
void qs_autosave_follow(QsAutosave *self, guint changes);

/* For a model that has just been opened. */
void qs_autosave_start(QsAutosave *self);
/* Returns: (nullable): the draft's file, unless that is being written */
const char *qs_autosave_get_path(const QsAutosave *self);
