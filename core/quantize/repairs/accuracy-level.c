/* A MatMulNBits multiplies integers only at accuracy level 4. */
#include "core/quantize/repairs/repair-kind.h"

#include "core/quantize/block-layout.h"

#include <glib/gi18n-lib.h>

gboolean
qs_nbits_multiplies_floats(const QsNode *node)
{
  /* With groups, or with float zero points, ONNX Runtime has only its slow way. */
  const QsValue *zero_points = qs_node_input(node, 3);

  return qs_node_is(node, "MatMulNBits") && qs_node_input(node, 1) && !qs_node_input(node, 4) &&
         (!zero_points || zero_points->type.dtype == QS_DTYPE_U8) &&
         qs_node_get_int(node, "accuracy_level", 0) != QS_FASTEST_ACCURACY_LEVEL;
}

static gboolean
check(const QsRepairSite *site, QsRepair *offer)
{
  for (guint i = 0; i < site->tensor->uses->len; i++)
    if (qs_nbits_multiplies_floats(qs_value_use(site->tensor, i).node))
      return TRUE;
  return FALSE;
}

static gboolean
apply(const QsRepairSite *site, GError **error)
{
  for (guint i = 0; i < site->tensor->uses->len; i++) {
    QsNode *node = qs_value_use(site->tensor, i).node;
    if (qs_nbits_multiplies_floats(node))
      qs_node_set_attr(node, qs_attr_new_int("accuracy_level", QS_FASTEST_ACCURACY_LEVEL));
  }
  return TRUE;
}

const QsRepairKind qs_repair_accuracy_level = {"accuracy-level", N_("Multiply in integers"), check,
                                               apply, .is_lossy = TRUE};
