/* session.enable_quant_qdq_cleanup: a Q and its DQs that no group took are dropped, and their
 * rounding with them. */
#include "core/targets/ort/ort.h"

static gboolean
drop_pair(QsPassContext *context, QsNode *q)
{
  if (!(context->options & QS_ORT_DROPS_LEFTOVER_PAIRS) || !qs_node_is_q(q) ||
      !qs_ort_feeds_only_matching_dqs(q))
    return FALSE;

  const QsValue *integers = qs_node_output(q, 0);
  for (guint i = 0; i < integers->uses->len; i++) {
    const QsValue *result = qs_node_output(qs_value_use(integers, i).node, 0);
    if (result->uses->len + result->is_output > 1 ||
        result->type.dtype != qs_node_input(q, 0)->type.dtype)
      return FALSE;
  }

  for (guint i = integers->uses->len; i-- > 0;)
    qs_forward_or_copy(qs_node_output(qs_value_use(integers, i).node, 0), qs_node_input(q, 0));
  return TRUE;
}

const QsPass qs_ort_drop_leftover_pairs = {"QDQFinalCleanupTransformer", drop_pair};
