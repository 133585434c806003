/* The float model that a document's config names. It has the fixed shapes of the model. */
#pragma once

#include "app/ui/model/jobs.h"

/* Reads it, as an edit. @path: (nullable): NULL for none */
void qs_reference_open(QsContext *context, const char *path);
/* Reads it again if its shapes are not the model's: after a reload, or an undo to before one. */
void qs_reference_follow(QsContext *context, guint changes);
