/* Which tensor of a reference model means the same as one of ours. */
#pragma once

#include "core/graph/graph.h"

/* For a graph's inputs or outputs: the index in @others of the value with the name of @value, else
 * @index if the two lists are equally long, else -1. */
int qs_match_port(const GPtrArray *ports, guint index, const GPtrArray *others);

/* Matches by tensor name, then by node name, then by place in the graph. A Q's output is matched
 * past the Relu or Clip that the quantizer folded into it.
 * Returns: (transfer full): a handle of @reference, or QS_NO_HANDLE, by handle of @source */
QsHandle *qs_match_tensors(const QsGraph *source, const QsGraph *reference);
