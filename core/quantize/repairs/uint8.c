/* Repairs that store an int8 activation, constant or layer's weights as uint8. */
#include "core/quantize/repairs/repair-kind.h"

#include "core/targets/saturation.h"

#include <glib/gi18n-lib.h>

static gboolean
check_weights(const QsRepairSite *site, QsRepair *offer)
{
  for (guint i = 0; i < site->tensor->uses->len; i++)
    if (qs_multiplies_by(qs_value_use(site->tensor, i).node, site->tensor))
      return TRUE;
  return FALSE;
}

static void
shift_product(QsNode *product, const QsProductSlots *slots, QsValue *shifted)
{
  QsTensor *old = qs_value_constant(qs_node_input(product, slots->zero_point));
  QsTensor *zero_point = old ? qs_tensor_ref(old) : qs_tensor_new_scalar(QS_DTYPE_S8, 0);

  qs_replace_input(product, slots->zero_point,
                   qs_add_shifted(product->graph, shifted, "_zero_point", zero_point));
  qs_replace_input(product, slots->weights, shifted);
}

static gboolean
apply_weights(const QsRepairSite *site, GError **error)
{
  g_autoptr(GPtrArray) layers = qs_site_list_products(site);
  QsValue *shifted = NULL;

  for (guint i = 0; i < layers->len; i++) {
    QsNode *layer = g_ptr_array_index(layers, i);
    if (!qs_multiplies_by(layer, site->tensor))
      continue;
    if (!shifted)
      shifted = qs_add_shifted_constant(layer->graph, site->tensor);
    for (const QsProductSlots *slots = qs_product_slots(layer); slots; slots = slots->next) {
      const QsValue *weights = qs_node_input(layer, slots->weights);
      shift_product(layer, slots,
                    weights == site->tensor ? shifted
                                            : qs_add_shifted_constant(layer->graph, weights));
    }
  }
  return TRUE;
}

const QsRepairKind qs_repair_uint8 = {"uint8", N_("Store as uint8"), .test = qs_can_shift,
                                      .edit = qs_shift};
const QsRepairKind qs_repair_uint8_weights = {"uint8-weights",  N_("Store the weights as uint8"),
                                              check_weights,    apply_weights,
                                              qs_can_shift,     qs_shift,
                                              .is_slower = TRUE};
