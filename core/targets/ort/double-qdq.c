/* DoubleQDQPairsRemover: Q DQ Q DQ becomes one pair, over the range that both cover. */
#include "core/targets/ort/ort.h"

#include <math.h>

/* "The same parameters", for ONNX Runtime: both zero points are written out too. */
static gboolean
have_same_params(const QsNode *a, const QsNode *b)
{
  return qs_node_input(a, 2) && qs_node_input(b, 2) && qs_same_params(a, b);
}

gboolean
qs_ort_feeds_only_matching_dqs(const QsNode *q)
{
  const QsValue *output = qs_node_output(q, 0);

  for (guint i = 0; i < output->uses->len; i++) {
    const QsNode *dq = qs_value_use(output, i).node;
    if (!qs_node_is_dq(dq) || !have_same_params(q, dq))
      return FALSE;
  }
  return output->uses->len > 0 && !output->is_output;
}

/* Gives @first the parameters for the range that it shares with @second. */
static gboolean
intersect_ranges(QsNode *first, const QsNode *second)
{
  QsDtype dtype = qs_node_quantized_dtype(first);
  const char *name = qs_node_output(first, 0)->name;
  float low, high, other_low, other_high;

  qs_get_real_range(first, &low, &high);
  qs_get_real_range(second, &other_low, &other_high);
  low = MAX(low, other_low);
  float scale = (MIN(high, other_high) - low) / (float)(qs_dtype_max(dtype) - qs_dtype_min(dtype));
  if (!(scale > 0) || qs_node_input(first, 1)->type.dtype != QS_DTYPE_F32)
    return FALSE;

  float zero_point = roundf((float)qs_dtype_min(dtype) - low / scale);
  qs_node_set_input(first, 1,
                    qs_graph_add_scalar(first->graph, name, "_common_scale", QS_DTYPE_F32, scale));
  qs_node_set_input(
      first, 2, qs_graph_add_scalar(first->graph, name, "_common_zero_point", dtype, zero_point));
  return TRUE;
}

static gboolean
remove_inner_pair(QsPassContext *context, QsNode *first)
{
  if ((context->options & QS_ORT_KEEPS_DOUBLE_PAIRS) || !qs_node_is_q(first) ||
      !qs_ort_feeds_only_matching_dqs(first))
    return FALSE;

  QsDtype dtype = qs_node_quantized_dtype(first);
  QsValue *integers = qs_node_output(first, 0);
  const QsNode *dq = qs_value_only_consumer(integers);
  const QsNode *second = dq ? qs_only_q(qs_node_output(dq, 0)) : NULL;
  if (!second || !qs_ort_feeds_only_matching_dqs(second) ||
      qs_node_quantized_dtype(second) != dtype || !qs_dtype_is_integer(dtype) ||
      qs_dtype_bits(dtype) < 8)
    return FALSE;
  if (!qs_same_params(first, second)) {
    if (!intersect_ranges(first, second))
      return FALSE;
    qs_decline_log_add_oversight(context->log, QS_OVERSIGHT_MERGED_PAIRS, first, integers);
  }

  QsValue *replaced = qs_node_output(second, 0);
  for (guint i = 0; i < replaced->uses->len; i++)
    for (guint slot = 1; slot <= 2; slot++)
      qs_node_set_input(qs_value_use(replaced, i).node, slot, qs_node_input(first, slot));
  return qs_forward(replaced, integers);
}

const QsPass qs_ort_double_qdq = {"DoubleQDQPairsRemover", remove_inner_pair};
