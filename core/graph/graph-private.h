#pragma once

#include "core/graph/graph.h"

/* "" for each name of the standard domain. Returns: interned */
const char *qs_domain_intern(const char *domain);

void qs_node_free(QsNode *node);
void qs_value_free(QsValue *value);
/* Drops what inference learnt of the content. */
void qs_value_forget_content(QsValue *value);
void qs_value_add_use(QsValue *value, QsNode *node, guint slot);
void qs_value_remove_use(QsValue *value, const QsNode *node, guint slot);
