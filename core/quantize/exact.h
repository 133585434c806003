/* Which nodes compute numbers that must stay exact: those on their way to an index, a size, an
 * angle, a comparison or a Cast to integers. */
#pragma once

#include "core/graph/graph.h"

/* For a whole model, with its subgraphs and functions.
 * Returns: (transfer full): from a node's id to the interned operator that needs its numbers */
GHashTable *qs_find_exact_nodes(const QsGraph *graph);
