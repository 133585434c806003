#include "core/passes/common/common.h"

#include "core/passes/edit.h"

static gboolean
cancel(QsPassContext *context, QsNode *q)
{
  const QsNode *dq = qs_node_is_q(q) ? qs_value_dq(qs_node_input(q, 0)) : NULL;

  if (!dq || !qs_same_params(dq, q))
    return FALSE;
  return qs_forward(qs_node_output(q, 0), qs_node_input(dq, 0));
}

const QsPass qs_pass_cancel_dq_q = {"cancel-dq-q", cancel};
