#include "core/passes/common/shift.h"

#include "core/passes/edit.h"

static gboolean
load_shifted(const QsTensor *tensor, void *data, gpointer user_data, GError **error)
{
  if (!qs_tensor_read(user_data, data, error))
    return FALSE;
  for (gsize i = 0; i < tensor->count; i++)
    ((guint8 *)data)[i] ^= 0x80;
  return TRUE;
}

QsValue *
qs_add_shifted(QsGraph *graph, const QsValue *named_after, const char *suffix, QsTensor *tensor)
{
  QsValue *value = qs_add_twin(graph, named_after, suffix);

  qs_value_set_initializer(value,
                           qs_tensor_new_lazy(QS_DTYPE_U8, &tensor->shape, load_shifted, tensor,
                                              (GDestroyNotify)qs_tensor_unref, NULL));
  return value;
}

void
qs_shift_zero_point(QsNode *node, guint slot, const QsValue *scale)
{
  QsTensor *old = qs_value_data(qs_node_input(node, slot));
  QsTensor *zero_point = old     ? qs_tensor_ref(old)
                         : scale ? qs_tensor_new_from_data(QS_DTYPE_S8, &scale->type.shape, NULL)
                                 : qs_tensor_new_scalar(QS_DTYPE_S8, 0);

  qs_replace_input(node, slot,
                   qs_add_shifted(node->graph, scale ? scale : qs_node_output(node, 0),
                                  "_uint8_zero_point", zero_point));
}
