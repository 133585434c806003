/* An FP16 Conv and the FP32 BatchNormalization behind it fold into one only if both are FP16. */
#include "core/quantize/repairs/repair-kind.h"

#include "core/passes/common/casts.h"

#include <glib/gi18n-lib.h>

QsNode *
qs_find_stranded_batch_norm(const QsValue *value)
{
  QsNode *norm = qs_only_consumer_if(value, "BatchNormalization");
  const QsValue *half =
      qs_node_is(value->producer, "Cast") ? qs_node_input(value->producer, 0) : NULL;

  return norm && half && qs_node_input(norm, 0) == value && value->type.dtype == QS_DTYPE_F32 &&
                 half->type.dtype == QS_DTYPE_F16 && qs_node_is(half->producer, "Conv") &&
                 qs_value_only_consumer(half)
             ? norm
             : NULL;
}

static gboolean
check(const QsRepairSite *site, QsRepair *offer)
{
  return qs_find_stranded_batch_norm(site->tensor) != NULL;
}

static gboolean
apply(const QsRepairSite *site, GError **error)
{
  QsNode *norm = qs_find_stranded_batch_norm(site->tensor);
  const QsValue *result = qs_node_output(norm, 0);
  g_autoptr(GHashTable) twins = g_hash_table_new(NULL, NULL);

  if (!qs_retype_node(norm, QS_DTYPE_F16, twins, error))
    return FALSE;
  /* FP16 readers need no way through float32 now. */
  for (guint i = result->uses->len; i-- > 0;) {
    const QsNode *cast = qs_value_use(result, i).node;
    if (qs_node_is(cast, "Cast") && qs_node_output(cast, 0)->type.dtype == QS_DTYPE_F16)
      qs_forward(qs_node_output(cast, 0), qs_node_output(norm, 0));
  }
  return TRUE;
}

const QsRepairKind qs_repair_both_fp16 = {"both-fp16", N_("Make both FP16"), check, apply,
                                          .is_lossy = TRUE};
