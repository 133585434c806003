/* A graph cut into pieces that each take their inputs from outside, so that two executions of it
 * can be compared on equal inputs. No cut parts nodes that a runtime would fuse. */
#pragma once

#include "core/graph/graph.h"

/* The values at which pieces of @graph end, with its outputs, in the order of their nodes.
 * @predicted: what the target makes of it. Returns: (transfer full): of QsHandle */
GArray *qs_list_piece_ends(const QsGraph *graph, const QsGraph *predicted);

/* The distance between the numbers that the end of a piece can hold; 0 if it is not rounded, and
 * NAN if there is no one distance, as in FP8. */
double qs_piece_end_step(const QsValue *end);
/* The node that does the last work of that piece. */
const QsNode *qs_piece_end_node(const QsValue *end);

/* As much of @graph as it takes to compute the @count @outputs, with all its inputs.
 * Returns: (transfer full) */
QsGraph *qs_graph_dup_up_to(const QsGraph *graph, const QsHandle *outputs, guint count);

/* The @count pieces of @graph that end at @ends from @first on, side by side. Its inputs have no
 * shapes yet. @inputs: (inout): of QsHandle, the value of @graph for each of its feeds.
 * Returns: (transfer full) */
QsGraph *qs_graph_dup_pieces(const QsGraph *graph, const GArray *ends, guint first, guint count,
                             GArray *inputs);
