#pragma once

#include "core/graph/graph.h"

/* Rewrites @graph and its subgraphs for @version of the standard operator set, so that it computes
 * what it did. Nodes and values keep their handles, but calls of local functions are inlined. What
 * is at @version or beyond stays. Fails, with nothing changed, on a node that has no such form. */
gboolean qs_graph_raise_opset(QsGraph *graph, gint64 version, GError **error);
