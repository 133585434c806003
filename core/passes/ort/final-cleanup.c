/* session.enable_quant_qdq_cleanup: a Q and its DQs that no group took are dropped, and their
 * rounding with them. */
#include "core/passes/ort/ort.h"

static gboolean
drop_pair(QsPassContext *context, QsNode *q)
{
  if (!(context->options & QS_ORT_DROPS_LEFTOVER_PAIRS) || !qs_node_is_q(q))
    return FALSE;

  const QsValue *integers = qs_node_output(q, 0);
  const QsNode *dq = qs_value_only_consumer(integers);
  return qs_node_is_dq(dq) && qs_node_input(dq, 0) == integers && qs_ort_same_params(q, dq) &&
         qs_node_input(q, 0)->type.dtype == qs_node_output(dq, 0)->type.dtype &&
         qs_forward(qs_node_output(dq, 0), qs_node_input(q, 0));
}

const QsPass qs_ort_drop_leftover_pairs = {"QDQFinalCleanupTransformer", drop_pair};
