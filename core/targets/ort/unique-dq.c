/* EnsureUniqueDQForNodeUnit: each consumer gets a DQ of its own. */
#include "core/targets/ort/ort.h"

static gboolean
duplicate_dq(QsPassContext *context, QsNode *dq)
{
  if (!qs_node_is_dq(dq))
    return FALSE;

  QsValue *output = qs_node_output(dq, 0);
  guint n_kept = qs_value_escapes(output) ? 0 : 1;
  gboolean changed = FALSE;

  for (guint i = output->uses->len; i-- > n_kept;) {
    QsUse use = qs_value_use(output, i);
    if (use.slot == QS_SLOT_CAPTURED)
      continue;
    QsValue *copy = qs_add_twin(context->graph, output, "/duplicated");
    qs_add_conversion_like(dq, dq, dq->op, qs_node_input(dq, 0), copy);
    qs_node_set_input(use.node, use.slot, copy);
    changed = TRUE;
  }
  return changed;
}

const QsPass qs_ort_unique_dq = {"EnsureUniqueDQForNodeUnit", duplicate_dq};
