#pragma once

#include "core/analysis/saturation.h"

/* Accepts every repair that keeps the model's values and costs no speed, also those whose findings
 * appear only once others are mended, and @cure for every node that can then saturate.
 * @data: (nullable). @report: (out) (optional)
 * Returns: (transfer full): a copy of @config with them at its end */
QsConfig *qs_repair_and_cure(QsModel *model, const QsConfig *config, QsSaturationCure cure,
                             const QsInspectData *data, QsCureReport *report, const QsJob *job,
                             GError **error);

/* The same with QS_CURE_AUTO. */
static inline QsConfig *
qs_repair_all(QsModel *model, const QsConfig *config, const QsInspectData *data, const QsJob *job,
              GError **error)
{
  return qs_repair_and_cure(model, config, QS_CURE_AUTO, data, NULL, job, error);
}

/* Accepts the repair @kind wherever a finding offers it, or just for @tensor. Fails if none does.
 * @tensor, @data: (nullable). Returns: (transfer full): a copy of @config with it */
QsConfig *qs_repair_accept(QsModel *model, const QsConfig *config, const char *kind,
                           const char *tensor, const QsInspectData *data, const QsJob *job,
                           GError **error);
