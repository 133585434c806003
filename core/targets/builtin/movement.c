/* Moving elements commutes exactly with quantizing them, so it is done on the narrow type. */
#include "core/targets/builtin/builtin.h"

/* Picking by order needs a scale that keeps the order. */
static gboolean
commutes(const QsNode *node, const QsNode *conversion)
{
  QsEncoding encoding;

  if (!qs_node_get_encoding(conversion, &encoding) ||
      !qs_dtype_is_8bit(qs_node_quantized_dtype(conversion)))
    return FALSE;
  if (qs_node_has_flag(node, QS_OP_SELECTS_DATA))
    return encoding.scale > 0 && node->outputs->len == 1;
  return qs_node_has_flag(node, QS_OP_MOVES_DATA) || qs_resize_moves_data(node);
}

/* Returns: where a Transpose of a weight with a scale for each channel puts that axis, or -1 */
static int
transposed_axis(const QsNode *node, const QsNode *dq)
{
  int permutation[QS_MAX_RANK];
  int rank = qs_node_input(dq, 0)->type.shape.rank;
  QsQuantParams params;

  if (!qs_node_is(node, "Transpose") || !qs_node_get_quant_params(dq, &params) ||
      params.block_size > 0 || !qs_dtype_is_8bit(params.dtype) ||
      !qs_node_get_permutation(node, rank, permutation))
    return -1;
  for (int i = 0; i < rank; i++)
    if (permutation[i] == params.axis)
      return i;
  return -1;
}

static gboolean
sink_dq(QsPassContext *context, QsNode *node)
{
  const QsNode *dq = qs_value_dq(qs_node_input(node, 0));
  int axis = dq ? transposed_axis(node, dq) : -1;

  if (!dq || (axis < 0 && !commutes(node, dq)))
    return FALSE;

  for (guint i = 0; i < node->outputs->len; i++) {
    QsValue *output = qs_node_output(node, i);
    if (!output)
      continue;
    QsValue *integers = qs_detach_from_producer(output, "_integers");
    integers->type.dtype = qs_node_quantized_dtype(dq);
    qs_node_get_encoding(dq, &integers->encoding);
    QsNode *moved = qs_add_conversion_like(dq, dq, dq->op, integers, output);
    if (axis >= 0) {
      qs_node_set_attr(moved, qs_attr_new_int("axis", axis));
      qs_node_infer(moved, NULL);
    }
  }
  qs_replace_input(node, 0, qs_node_input(dq, 0));
  return TRUE;
}

static gboolean
hoist_q(QsPassContext *context, QsNode *q)
{
  gboolean changed = FALSE;

  while (qs_node_is_q(q)) {
    const QsValue *value = qs_node_input(q, 0);
    QsNode *mover = value->producer;
    if (!qs_value_only_consumer(value) || !commutes(mover, q) || mover->outputs->len != 1)
      break;

    /* Only where that leaves no float copy, and converts no more elements than before. */
    QsValue *input = qs_node_input(mover, 0);
    gboolean shrinks = qs_shape_count(&input->type.shape) > qs_shape_count(&value->type.shape);
    if (!qs_value_only_consumer(input) || (shrinks && !qs_integer_form(input->producer)))
      break;

    QsValue *integers = qs_add_twin(context->graph, input, "_integers");
    QsNode *hoisted = qs_add_conversion_like(q, q, q->op, input, integers);
    qs_node_set_input(mover, 0, integers);
    qs_absorb(mover, q);
    q = hoisted;
    changed = TRUE;
  }
  return changed;
}

static gboolean
read_shape_of_integers(QsPassContext *context, QsNode *node)
{
  if (!qs_node_is(node, "Shape"))
    return FALSE;

  const QsValue *input = qs_node_input(node, 0);
  const QsNode *q = qs_any_q(input);
  if (qs_value_dq(input))
    qs_replace_input(node, 0, qs_node_input(qs_value_dq(input), 0));
  else if (q && qs_has_scalar_params(q))
    qs_replace_input(node, 0, qs_node_output(q, 0));
  return qs_node_input(node, 0) != input;
}

const QsPass qs_builtin_sink_dq = {"sink-dq", sink_dq};
const QsPass qs_builtin_hoist_q = {"hoist-q", hoist_q};
const QsPass qs_builtin_shape_of_integers = {"shape-of-integers", read_shape_of_integers};
