/* Carries the verdicts out, so that the result is valid whatever they are. */
#include "core/targets/openvino/openvino.h"

typedef struct {
  const QsNode *op;
  const QsValue *integers;
} FoldedClamp;

static void
log_decline(const QsPassContext *context, const QsNode *node, QsDeclineReason reason,
            const QsValue *integers)
{
  g_autoptr(GArray) culprits = g_array_new(FALSE, FALSE, sizeof(QsHandle));

  g_array_append_vals(culprits, &integers->handle, 1);
  if (node)
    qs_decline_log_add(context->log, node, &(QsDecline){.reason = reason, .culprits = culprits});
}

static void
log_neighbours(const QsPassContext *context, const QsNode *q, const QsNode *dq)
{
  const QsValue *integers = qs_node_output(q, 0);
  const QsValue *output = qs_node_output(dq, 0);
  const QsNode *before = qs_node_input(q, 0)->producer;

  /* The Q stands in where no operator is on either side. */
  if (before && !qs_node_has_flag(before, QS_OP_CONVERTS))
    log_decline(context, before, QS_DECLINE_STRIPPED, integers);
  else if (output->uses->len == 0 || qs_node_has_flag(qs_value_use(output, 0).node, QS_OP_CONVERTS))
    log_decline(context, q, QS_DECLINE_STRIPPED, integers);
  if (before && qs_node_is_clamp_or_norm(before))
    log_decline(context, qs_node_input(before, 0)->producer, QS_DECLINE_STRIPPED, integers);
  for (guint i = 0; i < output->uses->len; i++) {
    const QsNode *reader = qs_value_use(output, i).node;
    const QsNode *after = qs_value_only_consumer(qs_node_output(reader, 0));
    if (!qs_node_has_flag(reader, QS_OP_CONVERTS))
      log_decline(context, reader, QS_DECLINE_STRIPPED, integers);
    if (qs_node_is_clamp_or_norm(after))
      log_decline(context, after, QS_DECLINE_STRIPPED, integers);
  }
}

/* Gives the readers of @dq the numbers in @source, which are of type @dtype. */
static void
bypass(QsNode *dq, QsValue *source, QsDtype dtype)
{
  QsValue *output = qs_node_output(dq, 0);
  QsDtype wanted = output->type.dtype;
  gboolean needs_cast = dtype != wanted && dtype != QS_DTYPE_UNKNOWN && wanted != QS_DTYPE_UNKNOWN;

  if (!needs_cast && qs_forward(output, source))
    return;

  QsNode *link = qs_add_op(dq, "Identity", (QsValue *[]){source, NULL}, output);
  if (needs_cast) {
    qs_node_set_op(link, QS_DOMAIN_ONNX, "Cast");
    qs_node_set_attr(link, qs_attr_new_int("to", wanted));
    qs_node_infer(link, NULL);
  }
  for (guint slot = 0; slot < dq->inputs->len; slot++)
    qs_replace_input(dq, slot, NULL);
  qs_node_remove(dq);
}

static QsDtype
float_dtype(const QsNode *q)
{
  QsDtype dtype = qs_node_input(q, 0)->type.dtype;

  return dtype != QS_DTYPE_UNKNOWN ? dtype : qs_node_input(q, 1)->type.dtype;
}

static gboolean
merge_duplicates(const QsGraph *graph, const QsStripVerdict *verdicts)
{
  gboolean changed = FALSE;

  QS_FOR_EACH_NODE (node, graph) {
    const QsNode *original = verdicts[node->handle].original;
    if (!original)
      continue;
    QsValue *shared = qs_node_output(original, 0);
    bypass(node, shared, shared->type.dtype);
    changed = TRUE;
  }
  return changed;
}

/* A pair stays only if both halves do. A DQ without a Q has no floats to fall back on, and a Q
 * goes when its last reader does. */
static gboolean
strip(QsPassContext *context)
{
  g_autofree QsStripVerdict *verdicts = qs_openvino_judge(context->graph);
  g_autoptr(GArray) clamps = g_array_new(FALSE, FALSE, sizeof(FoldedClamp));
  gboolean changed = merge_duplicates(context->graph, verdicts);

  QS_FOR_EACH_NODE (dq, context->graph) {
    if (!qs_node_is_dq(dq))
      continue;
    const QsNode *q = qs_node_input(dq, 0)->producer;
    if (!qs_node_is_q(q) || (verdicts[q->handle].keep && verdicts[dq->handle].keep))
      continue;
    if (qs_q_stands_for_clamp(q))
      g_array_append_vals(clamps,
                          &(FoldedClamp){qs_node_input(q, 0)->producer, qs_node_output(q, 0)}, 1);
    log_neighbours(context, q, dq);
    bypass(dq, qs_node_input(q, 0), float_dtype(q));
    changed = TRUE;
  }

  for (guint i = 0; i < clamps->len; i++) {
    const FoldedClamp *clamp = &g_array_index(clamps, FoldedClamp, i);
    if (!qs_negatives_are_cut_off(clamp->op))
      log_decline(context, clamp->op, QS_DECLINE_STRIPPED_CLAMP, clamp->integers);
  }
  return changed;
}

const QsPass qs_openvino_strip_qdq = {"strip-qdq", .run = strip};
