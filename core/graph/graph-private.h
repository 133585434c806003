#pragma once

#include "core/graph/graph.h"

/* "" for each name of the standard domain. Returns: interned */
const char *qs_domain_intern(const char *domain);

/* Puts @scope in front of the ids, unless the graph has a scope already. */
void qs_graph_set_scope(QsGraph *graph, const char *scope);
/* Imports the domains of @other that @graph lacks. */
void qs_graph_import_opsets(QsGraph *graph, const QsGraph *other);
/* The body of the function, with the attributes of @call and without the inputs that it omits.
 * Returns: (transfer full) */
QsGraph *qs_function_expand(const QsNode *call);

void qs_node_free(QsNode *node);
void qs_value_free(QsValue *value);
/* Drops what inference learnt of the content. */
void qs_value_forget_content(QsValue *value);
void qs_value_add_use(QsValue *value, QsNode *node, guint slot);
void qs_value_remove_use(QsValue *value, const QsNode *node, guint slot);
