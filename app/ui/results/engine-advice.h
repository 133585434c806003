#pragma once

#include "core/engines/engine.h"

/* Why times from @engine are not those of @target, and how to get these in the window.
 * Returns: (nullable) (transfer full): sentences; NULL if nothing is amiss, or the user chose so */
char *qs_advise_on_engine(const QsEngineInfo *engine, const QsTarget *target);
