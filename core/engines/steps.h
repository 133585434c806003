/* From the rows of a runtime's profile to the nodes that it was given. */
#pragma once

#include "core/engines/engine.h"

/* A copy whose nodes and inner tensors are named for their handles. A runtime derives the names of
 * its own nodes from those. Returns: (transfer full) */
QsGraph *qs_graph_dup_tagged(const QsGraph *graph);

/* @rows: of QsOrtNodeTimes, from @n_runs runs of @tagged and one before them.
 * @optimized: the runtime's own graph, as ONNX without its large weights; or empty.
 * Returns: (transfer full): of QsEngineStep */
GArray *qs_steps_from_rows(const QsGraph *tagged, const GPtrArray *rows, guint n_runs,
                           GBytes *optimized);
