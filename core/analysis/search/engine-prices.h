/* A cost model that sums the times that a runtime takes for the steps of a graph.
 *
 * The first time that a kind of step comes up, the runtime profiles an excerpt that has it. So most
 * variants need no run at all, and a model of twelve equal blocks takes as long as one. The changes
 * of layout that the runtime adds are priced apart from the kernels, by what lies around them. A
 * variant that the runtime refuses takes infinitely long. */
#pragma once

#include "core/analysis/search/cost-model.h"
#include "core/engines/engine.h"

/* Our own kernels price the steps for the builtin engine. @engine must outlive the result.
 * Returns: (transfer full) */
QsCostModel *qs_engine_prices_new(QsEngine *engine, const QsModel *model, guint n_threads);
