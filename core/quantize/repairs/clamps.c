/* Repairs for a Relu or Clip between a node and its Q. */
#include "core/quantize/repairs/repair-kind.h"

#include <glib/gi18n-lib.h>

static gboolean
follows_idle_clamp(const QsNode *q)
{
  const QsValue *input = qs_node_input(q, 0);

  return qs_node_is_q(q) && qs_value_only_consumer(input) && qs_q_implies_clamp(q, input->producer);
}

/* Rounding and clamping both keep the order, so the Q gives the same integers if what is clamped
 * has been rounded in the same way already. */
static gboolean
follows_real_clamp(const QsNode *q)
{
  const QsValue *input = qs_node_input(q, 0);
  const QsNode *clamp = input->producer;
  QsEncoding encoding;

  if (!qs_node_is_q(q) || !qs_node_is_clamp(clamp) || !qs_value_only_consumer(input) ||
      qs_q_implies_clamp(q, clamp) || input->type.dtype != QS_DTYPE_F32 ||
      !qs_node_get_encoding(q, &encoding) || !(encoding.scale > 0) ||
      qs_dtype_bits(qs_node_quantized_dtype(q)) != 8)
    return FALSE;

  const QsValue *unclamped = qs_node_input(clamp, 0);
  return unclamped->producer && !qs_value_dq(unclamped) && qs_value_only_consumer(unclamped);
}

static void
round_before_clamp(QsNode *q)
{
  QsNode *clamp = qs_node_input(q, 0)->producer;
  QsValue *unclamped = qs_node_input(clamp, 0);
  QsValue *rounded = qs_add_twin(q->graph, unclamped, "_rounded");

  qs_add_pair_like(q, unclamped->producer, unclamped, rounded);
  qs_node_set_input(clamp, 0, rounded);
}

const QsRepairKind qs_repair_drop_clamp = {"drop-clamp",
                                           N_("Remove the Relu or Clip that its Q implies"),
                                           .test = follows_idle_clamp, .edit = qs_skip_producer};
const QsRepairKind qs_repair_pair_before_clamp = {
    "pair-before-clamp", N_("Quantize before the Relu or Clip too"), .test = follows_real_clamp,
    .edit = round_before_clamp};
