/* The three tables of docs/dev/openvino-rules.md. The first row that matches decides. */
#include "core/targets/openvino/openvino.h"

static gboolean
is_layer(const QsNode *node)
{
  return qs_node_is(node, "Conv") || qs_node_is(node, "MatMul");
}

static gboolean
is_mul_or_div(const QsNode *node)
{
  return qs_node_is(node, "Mul") || qs_node_is(node, "Div");
}

static gboolean
is_16_bit(const QsNode *conversion)
{
  QsDtype dtype = qs_node_quantized_dtype(conversion);

  return dtype == QS_DTYPE_U16 || dtype == QS_DTYPE_S16;
}

static QsNode *
parent_of(const QsNode *conversion)
{
  return qs_node_input(conversion, 0)->producer;
}

/* ONNX Runtime orders a node's edges by the age of the node at their other end. */
static const QsNode *
first_child_of(const QsNode *conversion)
{
  const QsValue *output = qs_node_output(conversion, 0);
  const QsNode *first = NULL;

  for (guint i = 0; i < output->uses->len; i++)
    if (!first || qs_value_use(output, i).node->handle < first->handle)
      first = qs_value_use(output, i).node;
  return first;
}

/* Each returns: (nullable) */
static const QsNode *
previous_op(const QsNode *conversion)
{
  return qs_value_skip_qdq(qs_node_input(conversion, 0))->producer;
}

static const QsNode *
next_op(const QsNode *node)
{
  while (qs_node_is_qdq(node))
    node = first_child_of(node);
  return node;
}

static gboolean
is_sandwiched(const QsNode *conversion)
{
  return qs_node_is(previous_op(conversion), "Softmax") && is_layer(next_op(conversion));
}

static gboolean
reads_constant(const QsNode *dq)
{
  return qs_value_constant(qs_node_input(dq, 0)) != NULL;
}

static gboolean
any_dq(const QsNode *op, gboolean (*test)(const QsNode *dq))
{
  for (guint slot = 0; slot < op->inputs->len; slot++)
    if (qs_value_dq(qs_node_input(op, slot)) && test(qs_value_dq(qs_node_input(op, slot))))
      return TRUE;
  return FALSE;
}

static gboolean
has_constant_operand(const QsNode *op)
{
  return any_dq(op, reads_constant);
}

/* The last of DQ → Q → DQ, where the Q changes the integer type. */
static gboolean
ends_type_change(const QsNode *dq)
{
  const QsNode *q = parent_of(dq);

  return qs_node_is_q(q) && qs_node_is_dq(parent_of(q)) &&
         qs_node_quantized_dtype(parent_of(q)) != qs_node_quantized_dtype(q);
}

static gboolean
are_twins(const QsNode *a, const QsNode *b)
{
  return qs_node_output(a, 0)->type.dtype == qs_node_output(b, 0)->type.dtype &&
         (qs_same_params(a, b) ||
          (qs_node_input(a, 1) == qs_node_input(b, 1) &&
           qs_node_input(a, 2) == qs_node_input(b, 2) &&
           qs_node_get_int(a, "axis", 1) == qs_node_get_int(b, "axis", 1) &&
           qs_node_get_int(a, "block_size", 0) == qs_node_get_int(b, "block_size", 0)));
}

/* For each DQ, the oldest that does the same to the same integers; NULL if it is that itself.
 * Returns: (transfer container): by handle */
static QsNode **
find_originals(const QsGraph *graph)
{
  QsNode **originals = g_new0(QsNode *, graph->nodes->len + 1);
  g_autoptr(GHashTable) by_integers =
      g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

  for (QsHandle handle = 0; handle < graph->nodes->len; handle++) {
    QsNode *dq = qs_graph_node(graph, handle);
    if (!qs_node_is_dq(dq))
      continue;

    GPtrArray *oldest = g_hash_table_lookup(by_integers, qs_node_input(dq, 0));
    if (!oldest)
      g_hash_table_insert(by_integers, qs_node_input(dq, 0), oldest = g_ptr_array_new());
    for (guint i = 0; !originals[handle] && i < oldest->len; i++)
      if (are_twins(oldest->pdata[i], dq))
        originals[handle] = oldest->pdata[i];
    if (!originals[handle])
      g_ptr_array_add(oldest, dq);
  }
  return originals;
}

static QsStripVerdict
judge_unit_dq(const QsNode *dq, const QsNode *op, QsNode *original)
{
  const QsNode *previous = previous_op(dq);

  if (original && !reads_constant(dq))
    return (QsStripVerdict){QS_ROW_DQ_DUPLICATE, FALSE, original};
  if (reads_constant(dq))
    return (QsStripVerdict){QS_ROW_DQ_CONSTANT, TRUE};
  if (is_16_bit(dq))
    return (QsStripVerdict){QS_ROW_DQ_16_BIT, FALSE};

  /* One sandwiched DQ disconnects the layer's other ones too. */
  gboolean disconnected = is_layer(op) && any_dq(op, is_sandwiched);
  if (ends_type_change(dq) && !disconnected)
    return (QsStripVerdict){QS_ROW_DQ_CONVERSION, TRUE};
  if (is_layer(op))
    return (QsStripVerdict){QS_ROW_DQ_LAYER, !disconnected};
  if (qs_node_is(op, "Add"))
    return (QsStripVerdict){QS_ROW_DQ_ADD, !has_constant_operand(op)};
  if (is_mul_or_div(op))
    return (QsStripVerdict){QS_ROW_DQ_MUL_DIV,
                            qs_node_is(previous, "Add") ||
                                (is_layer(previous) && !has_constant_operand(op))};
  return (QsStripVerdict){QS_ROW_DQ_OTHER, is_layer(previous) || qs_node_is(previous, "Add")};
}

/* @op: (nullable): NULL outside a unit */
static QsStripVerdict
judge_q(const QsNode *q, const QsNode *op)
{
  const QsValue *output = qs_node_output(q, 0);
  const QsNode *next = next_op(q);
  gboolean next_adds = qs_node_is(next, "Add");

  if (!op && qs_node_is_dq(parent_of(q)) && qs_node_is_dq(first_child_of(q)) && !is_16_bit(q) &&
      !is_sandwiched(q))
    return (QsStripVerdict){QS_ROW_LONE_Q_CONVERSION, TRUE};
  if (output->is_output &&
      (output->type.dtype == QS_DTYPE_U8 || output->type.dtype == QS_DTYPE_U16))
    return (QsStripVerdict){QS_ROW_Q_OUTPUT, TRUE};
  if (is_16_bit(q))
    return (QsStripVerdict){QS_ROW_Q_16_BIT, FALSE};
  if (is_layer(op))
    return (QsStripVerdict){QS_ROW_Q_LAYER,
                            !((next_adds || is_mul_or_div(next)) && has_constant_operand(next))};
  if (qs_node_is(op, "Add"))
    return (QsStripVerdict){QS_ROW_Q_ADD, TRUE};
  return (QsStripVerdict){QS_ROW_Q_OTHER, (is_layer(next) && !any_dq(next, is_sandwiched)) ||
                                              (next_adds && !has_constant_operand(next))};
}

static QsStripVerdict
judge_lone_dq(const QsNode *dq, QsNode *original, const QsStripVerdict *verdicts)
{
  const QsNode *child = first_child_of(dq);
  gboolean q_is_kept = qs_node_is_q(parent_of(dq)) && verdicts[parent_of(dq)->handle].keep;

  if (q_is_kept && qs_node_is_q(child) && !is_16_bit(dq) && !is_sandwiched(dq))
    return (QsStripVerdict){QS_ROW_LONE_DQ_CONVERSION, TRUE};
  if (original)
    return (QsStripVerdict){QS_ROW_LONE_DQ_DUPLICATE, FALSE, original};
  if (q_is_kept || reads_constant(dq))
    return (QsStripVerdict){QS_ROW_LONE_DQ_HAS_INTEGERS, TRUE};
  if (is_layer(child) && !is_sandwiched(dq))
    return (QsStripVerdict){QS_ROW_LONE_DQ_LAYER, TRUE};
  if (qs_node_is(child, "Add"))
    return (QsStripVerdict){QS_ROW_LONE_DQ_ADD, !is_16_bit(dq)};
  return (QsStripVerdict){QS_ROW_LONE_DQ_OTHER, FALSE};
}

QsStripVerdict *
qs_openvino_judge(const QsGraph *graph)
{
  g_autofree const QsNode **units = qs_openvino_find_units(graph);
  g_autofree QsNode **originals = find_originals(graph);
  QsStripVerdict *verdicts = g_new0(QsStripVerdict, graph->nodes->len + 1);

  QS_FOR_EACH_NODE (node, graph) {
    const QsNode *op = units[node->handle];
    QsNode *original = originals[node->handle];
    if (qs_node_is_q(node))
      verdicts[node->handle] = judge_q(node, op);
    else if (qs_node_is_dq(node))
      verdicts[node->handle] =
          op ? judge_unit_dq(node, op, original) : judge_lone_dq(node, original, verdicts);
  }
  return verdicts;
}
