#include "core/graph/graph-private.h"

void
qs_value_forget_content(QsValue *value)
{
  g_clear_pointer(&value->known, qs_tensor_unref);
  g_clear_pointer(&value->elements, g_free);
}

void
qs_value_clear(QsValue *value)
{
  qs_value_forget_content(value);
  qs_tensor_unref(value->initializer);
  g_bytes_unref(value->info_extra);
  g_bytes_unref(value->initializer_extra);
  g_bytes_unref(value->sparse);
}

guint
qs_value_output_slot(const QsValue *value)
{
  guint slot = 0;

  while (slot < value->producer->outputs->len && qs_node_output(value->producer, slot) != value)
    slot++;
  g_assert(slot < value->producer->outputs->len);
  return slot;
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
  return value->is_output || value->n_captures > 0;
}

QsNode *
qs_value_only_consumer(const QsValue *value)
{
  if (!value || value->uses->len != 1 || qs_value_escapes(value))
    return NULL;
  return qs_value_use(value, 0).node;
}
