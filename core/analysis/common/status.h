#pragma once

#include "core/analysis/inspect/inspect.h"
#include "core/quantize/apply.h"
#include "core/targets/target.h"

/* For each source node, the node of the target's graph that does its work; NULL if none does.
 * Returns: (transfer container): by source handle */
const QsNode **qs_find_carriers(const QsGraph *source, const QsGraph *fused);

/* What became of each source node, without its findings. Returns: (transfer full): by handle */
QsNodeStatus *qs_describe_nodes(const QsGraph *source, const QsConfigured *configured,
                                const QsTarget *target, const QsGraph *fused);

/* Whether a node of a target's graph works on quantized numbers. */
gboolean qs_runs_on_integers(const QsNode *node);
