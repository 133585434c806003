#include "core/passes/precision/precision-private.h"

#include "core/passes/precision/casts.h"

gboolean
qs_tuning_retype(QsTuning *tuning, GError **error)
{
  g_autoptr(GHashTable) twins = g_hash_table_new(NULL, NULL);

  QS_FOR_EACH_NODE (node, tuning->tuned->graph) {
    /* A restored clamp has the precision of the node that it belongs to. */
    const QsNode *owner = qs_graph_node(tuning->source, qs_node_main_origin(node));
    QsPrecision wanted = qs_tuning_decision(tuning, owner).wanted;
    QsDtype dtype = wanted == QS_PRECISION_FP16 ? QS_DTYPE_F16 : QS_DTYPE_F32;

    if (wanted != QS_PRECISION_KEEP && qs_node_takes_precision(node) &&
        qs_node_output(node, 0)->type.dtype != dtype && !qs_retype_node(node, dtype, twins, error))
      return FALSE;
  }
  return TRUE;
}
