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

QsValue *
qs_add_shifted_constant(QsGraph *graph, const QsValue *constant)
{
  return qs_add_shifted(graph, constant, "_uint8", qs_tensor_ref(qs_value_constant(constant)));
}

gboolean
qs_reads_int8_constants(const QsNode *node, guint data_slot, guint zero_point_slot)
{
  const QsValue *data = qs_node_input(node, data_slot);
  const QsValue *zero_point = qs_node_input(node, zero_point_slot);

  return qs_value_constant(data) && data->type.dtype == QS_DTYPE_S8 &&
         (!zero_point || (qs_value_constant(zero_point) && zero_point->type.dtype == QS_DTYPE_S8));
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

static gboolean
has_int8_params(const QsNode *conversion)
{
  QsQuantParams params;

  return qs_node_get_quant_params(conversion, &params) && params.dtype == QS_DTYPE_S8 &&
         (!params.zero_point || params.zero_point->dtype == QS_DTYPE_S8);
}

static void
shift_zero_point(QsNode *conversion)
{
  qs_shift_zero_point(conversion, 2, qs_node_input(conversion, 1));
  if (qs_node_is_q(conversion))
    qs_node_remove_attr(conversion, "output_dtype");
}

/* The output of @q, and what data movement makes of it. Returns: (transfer container): of QsValue
 */
static GPtrArray *
list_integers(const QsNode *q)
{
  GPtrArray *integers = g_ptr_array_new();

  g_ptr_array_add(integers, qs_node_output(q, 0));
  for (guint i = 0; i < integers->len; i++) {
    const QsValue *value = g_ptr_array_index(integers, i);
    for (guint j = 0; j < value->uses->len; j++) {
      QsUse use = qs_value_use(value, j);
      guint n_outputs =
          use.slot == 0 && qs_passes_numbers_on(use.node) ? use.node->outputs->len : 0;
      for (guint slot = 0; slot < n_outputs; slot++) {
        QsValue *moved = qs_node_output(use.node, slot);
        if (moved && moved->type.dtype == QS_DTYPE_S8)
          g_ptr_array_add(integers, moved);
      }
    }
  }
  return integers;
}

static gboolean
hides_its_type(const QsValue *integers)
{
  for (guint i = 0; i < integers->uses->len; i++) {
    QsUse use = qs_value_use(integers, i);
    if (use.slot != 0 || (!qs_node_is(use.node, "Shape") && !qs_passes_numbers_on(use.node) &&
                          (!qs_node_is_dq(use.node) || !has_int8_params(use.node))))
      return FALSE;
  }
  return !integers->is_output;
}

gboolean
qs_can_shift(const QsNode *conversion)
{
  if (!has_int8_params(conversion))
    return FALSE;
  if (qs_node_is_dq(conversion))
    return qs_value_constant(qs_node_input(conversion, 0)) != NULL;

  g_autoptr(GPtrArray) integers = list_integers(conversion);
  for (guint i = 0; i < integers->len; i++)
    if (!hides_its_type(g_ptr_array_index(integers, i)))
      return FALSE;
  return TRUE;
}

static void
shift_activation(QsNode *q)
{
  g_autoptr(GPtrArray) all = list_integers(q);

  shift_zero_point(q);
  for (guint i = 0; i < all->len; i++) {
    QsValue *integers = g_ptr_array_index(all, i);
    integers->type.dtype = QS_DTYPE_U8;
    if (integers->declared.dtype != QS_DTYPE_UNKNOWN)
      integers->declared.dtype = QS_DTYPE_U8;
    for (guint j = 0; j < integers->uses->len; j++)
      if (qs_node_is_dq(qs_value_use(integers, j).node))
        shift_zero_point(qs_value_use(integers, j).node);
  }
}

/* All its DQs move to one copy, so that a large table is not stored several times. */
static void
shift_constant(QsNode *dq)
{
  QsValue *constant = qs_node_input(dq, 0);
  QsValue *shifted = qs_add_shifted_constant(dq->graph, constant);

  for (guint i = constant->uses->len; i-- > 0;) {
    QsUse use = qs_value_use(constant, i);
    if (use.slot == 0 && qs_node_is_dq(use.node) && has_int8_params(use.node)) {
      qs_node_set_input(use.node, 0, shifted);
      shift_zero_point(use.node);
    }
    i = MIN(i, constant->uses->len);
  }
  qs_value_release(constant);
}

void
qs_shift(QsNode *conversion)
{
  if (qs_node_is_q(conversion))
    shift_activation(conversion);
  else
    shift_constant(conversion);
}
