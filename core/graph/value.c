#include "core/graph/graph-private.h"

void
qs_value_forget_content(QsValue *value)
{
  g_clear_pointer(&value->known, qs_tensor_unref);
  g_clear_pointer(&value->elements, g_free);
}

void
qs_value_free(QsValue *value)
{
  qs_value_forget_content(value);
  g_free(value->name);
  qs_tensor_unref(value->initializer);
  g_array_unref(value->uses);
  g_bytes_unref(value->info_extra);
  g_bytes_unref(value->initializer_extra);
  g_bytes_unref(value->sparse);
  g_free(value);
}

void
qs_value_add_use(QsValue *value, QsNode *node, guint slot)
{
  g_array_append_vals(value->uses, &(QsUse){node, slot}, 1);
}

static gboolean
remove_use_at(QsValue *value, guint position, const QsNode *node, guint slot)
{
  QsUse use = qs_value_use(value, position);

  return use.node == node && use.slot == slot && g_array_remove_index(value->uses, position);
}

/* From both ends: passes take away the oldest readers of a shared constant, or the newest. */
void
qs_value_remove_use(QsValue *value, const QsNode *node, guint slot)
{
  for (guint first = 0, end = value->uses->len; first < end; first++, end--)
    if (remove_use_at(value, end - 1, node, slot) || remove_use_at(value, first, node, slot))
      return;
}

void
qs_value_set_initializer(QsValue *value, QsTensor *tensor)
{
  qs_tensor_unref(value->initializer);
  qs_value_forget_content(value);
  g_clear_pointer(&value->sparse, g_bytes_unref);
  value->initializer = tensor;
  value->type = (QsType){tensor->dtype, tensor->shape};
}

void
qs_value_set_known(QsValue *value, QsTensor *tensor)
{
  qs_value_forget_content(value);
  value->known = tensor;
}

QsTensor *
qs_value_data(const QsValue *value)
{
  if (!value)
    return NULL;
  return value->initializer ? value->initializer : value->known;
}

QsTensor *
qs_value_constant(const QsValue *value)
{
  return value && !value->is_input ? qs_value_data(value) : NULL;
}

QsTensor *
qs_value_load(const QsValue *value)
{
  QsTensor *tensor = qs_value_constant(value);

  return tensor && qs_tensor_data(tensor, NULL) ? tensor : NULL;
}

gboolean
qs_value_escapes(const QsValue *value)
{
  for (guint i = 0; i < value->uses->len; i++)
    if (qs_value_use(value, i).slot == QS_SLOT_CAPTURED)
      return TRUE;
  return value->is_output;
}

QsNode *
qs_value_only_consumer(const QsValue *value)
{
  if (!value || value->uses->len != 1 || qs_value_escapes(value))
    return NULL;
  return qs_value_use(value, 0).node;
}

void
qs_value_replace_uses(QsValue *value, QsValue *replacement)
{
  guint n_kept = 0;

  if (value == replacement)
    return;
  for (guint i = 0; i < value->uses->len; i++) {
    QsUse use = qs_value_use(value, i);
    if (use.slot == QS_SLOT_CAPTURED) {
      g_array_index(value->uses, QsUse, n_kept++) = use;
    } else {
      use.node->inputs->pdata[use.slot] = replacement;
      qs_value_add_use(replacement, use.node, use.slot);
    }
  }
  g_array_set_size(value->uses, n_kept);
}
