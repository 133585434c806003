#pragma once

#include "app/cli/options.h"
#include "core/config/config.h"

/* Finds out before the work, not after it, that a file cannot or must not be written. */
gboolean qs_check_outputs(const QsOptions *options, const QsConfig *config, GError **error);
