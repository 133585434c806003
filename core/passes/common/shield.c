#include "core/passes/common/shield.h"

#include "core/passes/edit.h"

/* How many nodes a Q is copied across, at most. */
#define MAX_STEPS 12

void
qs_shield_input(QsNode *node, guint slot)
{
  QsValue *input = qs_node_input(node, slot);
  QsValue *shielded = qs_add_twin(node->graph, input, "_float");

  qs_add_op(node, "Sum", (QsValue *[]){input, NULL}, shielded);
  qs_node_set_input(node, slot, shielded);
}

static gboolean
lets_q_through(const QsNode *node)
{
  static const char *const ops[] = {"MaxPool",   "Reshape",   "Slice", "Squeeze",
                                    "Transpose", "Unsqueeze", NULL};

  return qs_node_is_clamp(node) || qs_node_is_one_of(node, ops);
}

static gboolean
may_be_idle(QsUse use)
{
  static const char *const ops[] = {"Cast", "Dropout", "Expand", "Identity", "Slice", NULL};
  static const char *const arithmetic[] = {"Add", "Div", "Mul", "Sub", NULL};
  double operand = qs_scalar_of(qs_node_input(use.node, !use.slot));

  return use.node->info && (g_strv_contains(arithmetic, use.node->op)
                                ? operand == 0 || operand == 1
                                : use.slot == 0 && g_strv_contains(ops, use.node->op));
}

/* @is_optimized: no node is left that would be removed, and so each reader counts */
static gboolean
leads_to_q(QsUse use, gboolean is_transposed, gboolean is_optimized, guint n_steps)
{
  const QsValue *next = qs_node_output(use.node, 0);

  if (use.slot == QS_SLOT_CAPTURED || !next)
    return FALSE;
  if (qs_node_is_q(use.node))
    return is_transposed && use.slot == 0;

  is_transposed |= qs_node_is(use.node, "Transpose");
  if (n_steps == 0 || (is_optimized && !qs_value_only_consumer(next)) ||
      !((is_transposed && use.slot == 0 && lets_q_through(use.node)) ||
        (!is_optimized && may_be_idle(use))))
    return FALSE;
  for (guint i = 0; i < next->uses->len; i++)
    if (leads_to_q(qs_value_use(next, i), is_transposed, is_optimized, n_steps - 1))
      return TRUE;
  return FALSE;
}

static gboolean
is_float_output(const QsValue *value)
{
  return value->is_output && value->producer && !qs_value_dq(value);
}

gboolean
qs_is_rounded_output(const QsValue *value)
{
  return is_float_output(value) && value->uses->len == 1 &&
         leads_to_q(qs_value_use(value, 0), FALSE, TRUE, MAX_STEPS);
}

gboolean
qs_may_be_rounded_output(const QsValue *value)
{
  for (guint i = 0; is_float_output(value) && i < value->uses->len; i++)
    if (leads_to_q(qs_value_use(value, i), FALSE, FALSE, MAX_STEPS))
      return TRUE;
  return FALSE;
}

void
qs_shield_output(QsValue *value)
{
  g_autoptr(GArray) uses = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(QsUse)),
                                               value->uses->data, value->uses->len);

  for (guint i = 0; is_float_output(value) && i < uses->len; i++) {
    QsUse use = g_array_index(uses, QsUse, i);
    if (leads_to_q(use, FALSE, FALSE, MAX_STEPS))
      qs_shield_input(use.node, use.slot);
  }
}
