#include "core/quantize/quantizer.h"

#include "core/passes/common/casts.h"

/* Gives @node's constants the twins that earlier configs had, so that they are converted once. */
static gboolean
recall_twins(const QsQuantizer *quantizer, const QsNode *node, QsDtype dtype, GHashTable *twins,
             GError **error)
{
  g_autoptr(GString) recipe = g_string_new(qs_dtype_name(dtype));

  for (guint slot = 0; slot < node->inputs->len; slot++) {
    QsValue *input = qs_node_input(node, slot);
    QsTensor *data = qs_value_data(input);
    if (!data || data->dtype != qs_node_output(node, 0)->type.dtype ||
        !qs_node_input_follows_precision(node, slot) || g_hash_table_contains(twins, input))
      continue;

    g_autoptr(GPtrArray) found = qs_memo_find(quantizer->memo, data, recipe);
    if (!found) {
      found = qs_tensor_list_new();
      g_ptr_array_add(found, qs_convert_float_constant(data, dtype, error));
      if (!found->pdata[0])
        return FALSE;
      qs_memo_add(quantizer->memo, data, recipe, found);
    }
    QsValue *twin = qs_add_twin(node->graph, input, dtype == QS_DTYPE_F16 ? "_fp16" : "_fp32");
    qs_value_set_initializer(twin, qs_tensor_ref(found->pdata[0]));
    g_hash_table_insert(twins, input, twin);
  }
  return TRUE;
}

gboolean
qs_quantizer_retype(QsQuantizer *quantizer, GError **error)
{
  g_autoptr(GHashTable) twins = g_hash_table_new(NULL, NULL);

  QS_FOR_EACH_NODE (node, quantizer->configured->graph) {
    /* A restored clamp has the precision of the node that it belongs to. */
    const QsNode *owner = qs_graph_node(quantizer->source, qs_node_main_origin(node));
    QsPrecision wanted = qs_quantizer_decision(quantizer, owner).wanted;
    QsDtype dtype =
        qs_precision_needs_ranges(wanted) ? QS_DTYPE_F32 : qs_precision_info(wanted)->activations;

    if (wanted != QS_PRECISION_KEEP && qs_node_takes_precision(node) &&
        qs_node_output(node, 0)->type.dtype != dtype &&
        !(recall_twins(quantizer, node, dtype, twins, error) &&
          qs_retype_node(node, dtype, twins, error)))
      return FALSE;
  }
  return TRUE;
}
