/* A cost model that takes the latency of any graph as the sum of its nodes' times in our kernels.
 *
 * Nodes with the same operator, attributes, types and shapes share one measurement. So most
 * variants of a model need no run at all, and two of them differ by what they change alone, not by
 * what else the machine was doing. */
#pragma once

#include "core/analysis/search/cost-model.h"

/* Returns: (transfer full) */
QsCostModel *qs_step_times_new(const QsModel *model, guint n_threads);
