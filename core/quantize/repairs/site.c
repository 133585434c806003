#include "core/quantize/repairs/repair-kind.h"

#include "core/targets/saturation.h"

gboolean
qs_multiplies_by(const QsNode *node, const QsValue *weights)
{
  gboolean reads_them = FALSE;

  for (const QsProductSlots *slots = qs_product_slots(node); slots; slots = slots->next) {
    if (!qs_reads_int8_constants(node, slots->weights, slots->zero_point))
      return FALSE;
    reads_them |= qs_node_input(node, slots->weights) == weights;
  }
  return reads_them;
}

GPtrArray *
qs_site_list_products(const QsRepairSite *site)
{
  GPtrArray *layers = g_ptr_array_new();

  for (guint i = 0; i < site->tensor->uses->len; i++) {
    QsUse use = qs_value_use(site->tensor, i);
    if (qs_multiplies_by(use.node, site->tensor) && !g_ptr_array_find(layers, use.node, NULL))
      g_ptr_array_add(layers, use.node);
  }
  for (guint i = 0; i < site->conversions->len; i++) {
    const QsNode *dq = g_ptr_array_index(site->conversions, i);
    const QsValue *real = !dq->removed && qs_node_is_dq(dq) ? qs_node_output(dq, 0) : NULL;
    for (guint j = 0; real && j < real->uses->len; j++) {
      QsUse use = qs_value_use(real, j);
      if (use.slot == 1 && (qs_node_is(use.node, "Conv") || qs_node_is(use.node, "Gemm") ||
                            qs_node_is(use.node, "MatMul")))
        g_ptr_array_add(layers, use.node);
    }
  }
  return layers;
}
