/* The two ways to write a quantized model. Each conversion changes the nodes that it converts, and
 * nothing else; it leaves the graph sorted and inferred. docs/reference/export-forms.md has the
 * rules. */
#pragma once

#include "core/targets/target.h"

/* Turns integer operators into DQ → operator → Q of the standard domain. Fails on one that has no
 * such form, and then leaves @graph half converted. */
gboolean qs_graph_to_qdq_form(QsGraph *graph, GError **error);

/* The same for one integer operator, which keeps its handle. It does not sort. */
gboolean qs_node_to_qdq_form(QsNode *node, GError **error);

/* Turns groups into the integer operators that ONNX Runtime loads and computes rightly, with the
 * types that suit the CPU of @target. */
void qs_graph_to_operator_form(QsGraph *graph, const QsTargetChoice *target);
