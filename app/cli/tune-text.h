#pragma once

#include "app/cli/setup.h"
#include "core/analysis/tuning/tune.h"

void qs_tune_print(const QsSetup *setup, const QsTuneOptions *options, const QsTuneResult *result);

/* Why the result is no plain success, or cannot be relied on. Returns: (nullable) (transfer full)
 */
char *qs_tune_dup_caveat(const QsTuneOptions *options, const QsTuneResult *result);
