/* What makes our time for a target's graph a fair estimate of that runtime's own. */
#pragma once

#include "core/engines/runner.h"

/* Marks the nodes of the target's result @fused that the runtime computes by a faster or slower
 * method than ours, so that we use its method. The graph is then for timing alone: its integer
 * products may saturate. */
void qs_imitate_runtime(const QsTargetChoice *target, QsGraph *fused);
/* A copy of @exact, which runs the graph of @target, marked so. Returns: (transfer full) */
QsRunner *qs_runner_dup_for_timing(const QsRunner *exact, const QsTargetChoice *target);
