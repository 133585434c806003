/* What the cost models share: nodes of one kind take the same time, on any numbers. */
#pragma once

#include "core/graph/graph.h"

/* Its operator, attributes, types and shapes. Returns: (transfer full) */
char *qs_describe_step_kind(const QsNode *node);
/* The same without the sizes; it only tells which inputs are as large as the output.
 * Returns: (transfer full) */
char *qs_describe_step_family(const QsNode *node);

/* Numbers to time a node on. Returns: (nullable) (transfer full): NULL unless @shape is static */
QsTensor *qs_make_up_feed(QsDtype dtype, const QsShape *shape);
