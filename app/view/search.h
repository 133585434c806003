/* What the user types to find nodes: words that must all match, in any case.
 *
 * A word is part of a node's operator, id or name, or it is its type or precision. With "op:",
 * "name:", "type:" or "finding:" in front, it looks only there. */
#pragma once

#include "core/analysis/inspect/inspect.h"

/* @inspection: (nullable). Returns: (transfer full): of QsHandle, in the graph's order */
GArray *qs_search_nodes(const QsGraph *graph, const QsInspection *inspection, const char *query);
