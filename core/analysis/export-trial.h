/* Running a model that is about to be exported, on our kernels and in the engine. */
#pragma once

#include "core/analysis/export.h"
#include "core/quantize/apply.h"

/* Fills in @score for @configured. Fails too if the engine refuses that, but takes what is at @path
 * now. */
gboolean qs_try_export(const QsModel *model, const QsConfig *config, const QsConfigured *configured,
                       const QsExportOptions *options, const char *path, QsExportScore *score,
                       const QsJob *job, GError **error);
