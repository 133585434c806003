/* A cost model that takes the latency of any graph as the sum of its nodes' measured times.
 *
 * Nodes with the same operator, attributes, types and shapes share one measurement. So most
 * variants of a model need no run at all, and two of them differ by what they change alone, not by
 * what else the machine was doing. Each is timed with the target's own method, where we know it. */
#pragma once

#include "core/analysis/search/cost-model.h"
#include "core/targets/target.h"

/* Returns: (transfer full) */
QsCostModel *qs_step_times_new(const QsModel *model, const QsTargetChoice *target, guint n_threads);
