/* Embedding tables, and the layers that share their weights. */
#pragma once

#include "core/graph/graph.h"

/* Whether @node is a Gather of rows from a constant matrix of floats. */
gboolean qs_node_reads_table(const QsNode *node);
/* Whether that matrix is a vocabulary, which a default precision reaches. */
gboolean qs_node_reads_vocabulary(const QsNode *node);

/* The layer that has a weight for each number of the table, and an output for each row.
 * Returns: (nullable) (transfer none) */
const QsNode *qs_find_tied_layer(const QsNode *table);
