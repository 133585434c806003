/* What differs between two nodes that do the same job in two graphs. */
#pragma once

#include "core/graph/graph.h"

/* Its texts are translated, and may hold raw names from a file. */
typedef struct {
  char *subject; /* as in "Scale of the input W" */
  char *first;
  char *second; /* (nullable): NULL where @first speaks of both, as in "up to 0.02 apart" */
} QsNodeChange;

/* Q and DQ nodes count as part of the tensors around the node.
 * @is_uncalibrated: the scales that a config added around @first are made up.
 * Returns: (transfer full) (nullable): of QsNodeChange; NULL if nothing differs */
GArray *qs_list_node_changes(const QsNode *first, const QsNode *second, gboolean is_uncalibrated);
