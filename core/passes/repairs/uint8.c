/* Stores an int8 activation or constant as uint8. */
#include "core/passes/repairs/repair-kind.h"

#include <glib/gi18n-lib.h>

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

/* A Q whose integers only its DQs see, or the DQ of a constant. */
static gboolean
can_be_shifted(const QsNode *conversion)
{
  if (!has_int8_params(conversion))
    return FALSE;
  if (qs_node_is_dq(conversion))
    return qs_value_constant(qs_node_input(conversion, 0)) != NULL;

  const QsValue *integers = qs_node_output(conversion, 0);
  for (guint i = 0; i < integers->uses->len; i++) {
    QsUse use = qs_value_use(integers, i);
    if (use.slot != 0 || (!qs_node_is(use.node, "Shape") &&
                          (!qs_node_is_dq(use.node) || !has_int8_params(use.node))))
      return FALSE;
  }
  return !integers->is_output;
}

static void
shift_activation(QsNode *q)
{
  QsValue *integers = qs_node_output(q, 0);

  shift_zero_point(q);
  integers->type.dtype = QS_DTYPE_U8;
  if (integers->declared.dtype != QS_DTYPE_UNKNOWN)
    integers->declared.dtype = QS_DTYPE_U8;
  for (guint i = 0; i < integers->uses->len; i++)
    if (qs_node_is_dq(qs_value_use(integers, i).node))
      shift_zero_point(qs_value_use(integers, i).node);
}

/* All its DQs move to one copy, so that a large table is not stored several times. */
static void
shift_constant(QsNode *dq)
{
  QsValue *constant = qs_node_input(dq, 0);
  QsValue *shifted =
      qs_add_shifted(dq->graph, constant, "_uint8", qs_tensor_ref(qs_value_constant(constant)));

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

static void
shift(QsNode *conversion)
{
  if (qs_node_is_q(conversion))
    shift_activation(conversion);
  else
    shift_constant(conversion);
}

static gboolean
check(const QsRepairSite *site, QsRepair *offer)
{
  return qs_site_has(site, can_be_shifted);
}

static gboolean
apply(const QsRepairSite *site, GError **error)
{
  return qs_site_edit(site, can_be_shifted, shift);
}

const QsRepairKind qs_repair_uint8 = {"uint8", N_("Store as uint8"), check, apply};
