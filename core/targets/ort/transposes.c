/* The part of the TransposeOptimizer that adds conversions: a Transpose behind a DQ gets a pair
 * behind it, so that it forms a group. Its other work, moving Transposes until they cancel, leaves
 * the quantized groups as they are, and is not simulated. */
#include "core/targets/ort/ort.h"

static gboolean
complete_group(QsPassContext *context, QsNode *node)
{
  const QsNode *dq = qs_node_is(node, "Transpose") ? qs_value_dq(qs_node_input(node, 0)) : NULL;
  QsValue *output = qs_node_output(node, 0);
  int permutation[QS_MAX_RANK];
  QsQuantParams params;

  if (!dq || !qs_node_get_quant_params(dq, &params) ||
      !qs_value_only_consumer(qs_node_output(dq, 0)) || qs_any_q(output) ||
      !qs_dtype_is_integer(params.dtype) || qs_dtype_bits(params.dtype) > 16 ||
      params.block_size > 0 || (params.axis >= 0 && qs_value_constant(qs_node_input(dq, 0))))
    return FALSE;

  qs_add_pair_like(dq, dq, qs_detach_from_producer(output, "_propagated"), output);
  if (params.axis < 0 ||
      !qs_node_get_permutation(node, qs_node_input(dq, 0)->type.shape.rank, permutation))
    return TRUE;

  int axis = 0;
  while (permutation[axis] != params.axis)
    axis++;
  qs_node_set_attr(output->producer, qs_attr_new_int("axis", axis));
  qs_node_set_attr(qs_node_input(output->producer, 0)->producer, qs_attr_new_int("axis", axis));
  return TRUE;
}

const QsPass qs_ort_transposes = {"TransposeOptimizer", complete_group};
