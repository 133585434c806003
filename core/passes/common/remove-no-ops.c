#include "core/passes/common/common.h"

#include "core/passes/edit.h"

static gboolean
is_neutral(const QsNode *node, guint slot, double neutral)
{
  const QsValue *operand = qs_node_input(node, slot);

  return qs_scalar_of(operand) == neutral &&
         operand->type.shape.rank <= qs_node_input(node, !slot)->type.shape.rank;
}

static gboolean
keeps_static_shape(const QsNode *node)
{
  const QsShape *shape = &qs_node_input(node, 0)->type.shape;

  return qs_shape_is_static(shape) && qs_shape_equal(shape, &qs_node_output(node, 0)->type.shape);
}

static gboolean
slices_nothing(const QsNode *node)
{
  QsSlice slice;

  if (!keeps_static_shape(node) || !qs_node_get_slice(node, &slice))
    return FALSE;
  for (int i = 0; i < slice.output.rank; i++)
    if (slice.step[i] != 1)
      return FALSE;
  return TRUE;
}

static gboolean
drops_nothing(const QsNode *dropout)
{
  const QsValue *mask = qs_node_output(dropout, 1);
  const QsValue *training = qs_node_input(dropout, 2);

  return (!mask || (mask->uses->len == 0 && !mask->is_output)) &&
         (!training || qs_scalar_of(training) == 0);
}

/* The input that @node passes on unchanged. Returns: (nullable) */
static QsValue *
passed_input(const QsNode *node)
{
  QsValue *first = qs_node_input(node, 0);

  if (qs_node_is(node, "Add") || qs_node_is(node, "Mul")) {
    double neutral = qs_node_is(node, "Mul");
    return is_neutral(node, 1, neutral)   ? first
           : is_neutral(node, 0, neutral) ? qs_node_input(node, 1)
                                          : NULL;
  }
  if (qs_node_is(node, "Sub") || qs_node_is(node, "Div"))
    return is_neutral(node, 1, qs_node_is(node, "Div")) ? first : NULL;
  if (qs_node_is(node, "Cast"))
    return first->type.dtype && first->type.dtype == qs_node_output(node, 0)->type.dtype ? first
                                                                                         : NULL;
  if (qs_node_is(node, "Expand"))
    return qs_value_constant(qs_node_input(node, 1)) && keeps_static_shape(node) ? first : NULL;
  if (qs_node_is(node, "Slice"))
    return slices_nothing(node) ? first : NULL;
  if (qs_node_is(node, "Dropout"))
    return drops_nothing(node) ? first : NULL;
  return qs_node_is(node, "Identity") ? first : NULL;
}

static gboolean
remove_no_op(QsPassContext *context, QsNode *node)
{
  QsValue *input = passed_input(node);
  QsValue *output = qs_node_output(node, 0);

  if (!input || (qs_value_escapes(output) && input->uses->len > 1))
    return FALSE;
  return qs_forward(output, input);
}

const QsPass qs_pass_remove_no_ops = {"remove-no-ops", remove_no_op};
