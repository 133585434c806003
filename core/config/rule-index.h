/* Finds the rules that cover a node, in a time that does not grow with the number of those that do
 * not. It agrees with qs_rule_covers(). Unchanging, so any thread may ask it. */
#pragma once

#include "core/config/config.h"

/* @rules: of QsRule; they must stay as they are. Returns: (transfer full) */
QsRuleIndex *qs_rule_index_new(const GPtrArray *rules);
void qs_rule_index_free(QsRuleIndex *index);

/* @options: (inout) (optional): takes what the covering rules set, the later over the earlier.
 * Returns: (nullable) (transfer none): the last of them that has a precision */
const QsRule *qs_rule_index_resolve(const QsRuleIndex *index, const QsNode *node,
                                    QsQuantOptions *options);

/* Returns: (transfer full): for each rule, whether it covers one of @nodes (of QsNode) */
gboolean *qs_rule_index_find_used(const QsRuleIndex *index, const GPtrArray *nodes);

/* Whether any rule names @op. */
gboolean qs_rule_index_lists_op(const QsRuleIndex *index, const char *op);
