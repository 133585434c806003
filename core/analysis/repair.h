#pragma once

#include "core/analysis/inspect.h"

/* Accepts every repair that keeps the model's values and costs no speed, also those whose findings
 * appear only once others are mended. @n_added: (out) (optional)
 * Returns: (transfer full): a copy of @config with them */
QsConfig *qs_repair_all(QsModel *model, const QsConfig *config, guint *n_added, const QsJob *job,
                        GError **error);

/* Gives each of @findings the repairs that would mend it in the graph @tuned. */
void qs_offer_repairs(const QsGraph *source, const QsGraph *tuned, GPtrArray *findings);
