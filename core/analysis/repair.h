#pragma once

#include "core/analysis/inspect.h"

/* Accepts every repair that keeps the model's values and costs no speed, also those whose findings
 * appear only once others are mended. @n_added: (out) (optional)
 * Returns: (transfer full): a copy of @config with them */
QsConfig *qs_repair_all(QsModel *model, const QsConfig *config, guint *n_added, const QsJob *job,
                        GError **error);

/* Accepts the repair @kind wherever a finding offers it, or just for @tensor. Fails if none does.
 * @tensor, @data: (nullable). Returns: (transfer full): a copy of @config with it */
QsConfig *qs_repair_accept(QsModel *model, const QsConfig *config, const char *kind,
                           const char *tensor, const QsInspectData *data, const QsJob *job,
                           GError **error);
