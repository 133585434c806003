#include "core/runtime/signature.h"

#include "core/graph/text.h"

static QsSlot
read_slot(const char *text, guint index)
{
  for (;; index--) {
    text += strspn(text, " ");
    if (*text == '>' || *text == '\0')
      return (QsSlot){.optional = TRUE};
    gsize length = strcspn(text, " ");
    if (index == 0 || memchr(text, '*', length))
      return (QsSlot){
          .kind = *text,
          .same_type = memchr(text, '=', length) != NULL,
          .optional = memchr(text, '?', length) != NULL,
          .is_image = memchr(text, '^', length) != NULL,
          .is_operand = *text != '-' && *text != '_',
          .needs_content = *text == '-' || memchr(text, '!', length),
          .is_open = memchr(text, '~', length) != NULL,
      };
    text += length;
  }
}

QsSlot
qs_operator_input(const QsOperator *row, guint index)
{
  return read_slot(row->signature, index);
}

QsSlot
qs_operator_output(const QsOperator *row, guint index)
{
  return read_slot(strchr(row->signature, '>') + 1, index);
}

static gboolean
check_slot(const QsOp *op, QsSlot slot, const QsValue *value)
{
  const QsValue *first = qs_node_input(op->node, 0);

  if (!value)
    return slot.optional || qs_op_invalid(op);
  if (slot.kind && !slot.is_operand)
    return TRUE;

  g_autofree char *name = NULL, *reason = NULL;
  gboolean has_shape = slot.is_open || qs_shape_is_static(&value->type.shape);
  if (slot.kind && has_shape && qs_working_type(slot.kind, value->type.dtype))
    return !slot.same_type || (first && first->type.dtype == value->type.dtype) ||
           qs_op_invalid(op);

  name = qs_text_printable(value->name);
  if (!slot.kind)
    reason = g_strdup_printf(_("there is no kernel for the form that has “%s”"), name);
  else if (!has_shape)
    reason = g_strdup_printf(_("the shape of “%s” does not follow from its inputs"), name);
  else
    reason = g_strdup_printf(_("there is no kernel for “%s” of type %s"), name,
                             qs_dtype_name(value->type.dtype));
  return qs_op_unsupported(op, reason);
}

gboolean
qs_op_check_signature(const QsOp *op, const QsOperator *row)
{
  /* A repeating slot is required once, and for as far as the node's inputs go. */
  gboolean repeats = strchr(row->signature, '*') != NULL;

  for (guint i = 0; i < MAX(op->n_in, repeats ? 1 : QS_MIN_SLOTS); i++)
    if (!check_slot(op, qs_operator_input(row, i), qs_node_read(op->node, i)))
      return FALSE;
  for (guint i = 0; i < MAX(op->n_out, 1); i++)
    if (!check_slot(op, qs_operator_output(row, i), qs_node_output(op->node, i)))
      return FALSE;
  return TRUE;
}
