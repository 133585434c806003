#pragma once

#include "app/cli/setup.h"
#include "core/analysis/search/tune.h"

void qs_tune_print(const QsSetup *setup, const QsTuneOptions *options, const QsTuneResult *result);
