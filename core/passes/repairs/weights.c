/* Repairs that store a constant anew. */
#include "core/passes/repairs/repair-kind.h"

#include "core/passes/precision/constants.h"

#include <glib/gi18n-lib.h>
#include <math.h>

typedef struct {
  QsTensor *source;
  int permutation[QS_MAX_RANK];
} Transposition;

static void
free_transposition(gpointer data)
{
  qs_tensor_unref(((Transposition *)data)->source);
  g_free(data);
}

static gboolean
load_transposed(const QsTensor *tensor, void *data, gpointer user_data, GError **error)
{
  const Transposition *transposition = user_data;
  g_autoptr(QsTensor) source = qs_tensor_dup_loaded(transposition->source, error);
  gsize strides[QS_MAX_RANK];
  int rank = tensor->shape.rank;

  if (!source)
    return FALSE;
  for (int axis = 0; axis < rank; axis++)
    strides[axis] =
        (gsize)qs_shape_count_range(&source->shape, transposition->permutation[axis] + 1, rank);

  const guint8 *bytes = qs_tensor_data(source, NULL);
  for (gsize i = 0; i < tensor->count; i++) {
    gsize offset = 0;
    gsize rest = i;
    for (int axis = rank; axis-- > 0; rest /= (gsize)tensor->shape.dims[axis])
      offset += rest % (gsize)tensor->shape.dims[axis] * strides[axis];
    ((guint8 *)data)[i] = bytes[offset];
  }
  return TRUE;
}

gboolean
qs_dq_feeds_transpose(const QsNode *dq)
{
  const QsNode *transpose =
      qs_node_is_dq(dq) ? qs_only_consumer_if(qs_node_output(dq, 0), "Transpose") : NULL;
  int permutation[QS_MAX_RANK];
  QsQuantParams params;

  if (!transpose || !qs_node_output(transpose, 0) || !qs_node_get_quant_params(dq, &params) ||
      !qs_dtype_is_8bit(params.dtype) || params.block_size > 0)
    return FALSE;

  g_autoptr(QsTensor) integers = qs_value_dup_integers(qs_node_input(dq, 0));
  return integers && qs_node_get_permutation(transpose, integers->shape.rank, permutation);
}

static void
transpose_in_file(QsNode *dq)
{
  QsNode *transpose = qs_value_only_consumer(qs_node_output(dq, 0));
  Transposition transposition = {qs_value_dup_integers(qs_node_input(dq, 0))};
  QsValue *transposed = qs_add_twin(dq->graph, qs_node_input(dq, 0), "_transposed");
  QsShape shape = transposition.source->shape;
  QsQuantParams params;

  qs_node_get_quant_params(dq, &params);
  qs_node_get_permutation(transpose, shape.rank, transposition.permutation);
  for (int i = 0; i < shape.rank; i++) {
    shape.dims[i] = transposition.source->shape.dims[transposition.permutation[i]];
    if (transposition.permutation[i] == params.axis)
      qs_node_set_attr(dq, qs_attr_new_int("axis", i));
  }
  qs_value_set_initializer(transposed,
                           qs_tensor_new_lazy(params.dtype, &shape, load_transposed,
                                              g_memdup2(&transposition, sizeof transposition),
                                              free_transposition, NULL));
  qs_replace_input(dq, 0, transposed);
  qs_absorb(dq, transpose);
}

static gboolean
check_transpose(const QsRepairSite *site, QsRepair *offer)
{
  return qs_site_has(site, qs_dq_feeds_transpose);
}

static gboolean
apply_transpose(const QsRepairSite *site, GError **error)
{
  return qs_site_edit(site, qs_dq_feeds_transpose, transpose_in_file);
}

static void
add_layers(const QsValue *bias, GPtrArray *layers)
{
  for (guint i = 0; i < bias->uses->len; i++) {
    QsUse use = qs_value_use(bias, i);
    if (use.slot == 2 && (qs_node_is(use.node, "Conv") || qs_node_is(use.node, "Gemm")))
      g_ptr_array_add(layers, use.node);
  }
}

/* Those that have the site's tensor as their bias. Returns: (transfer container) */
static GPtrArray *
list_layers(const QsRepairSite *site)
{
  GPtrArray *layers = g_ptr_array_new();

  add_layers(site->tensor, layers);
  for (guint i = 0; i < site->conversions->len; i++)
    if (qs_node_is_dq(g_ptr_array_index(site->conversions, i)))
      add_layers(qs_node_output(g_ptr_array_index(site->conversions, i), 0), layers);
  return layers;
}

static gboolean
check_bias(const QsRepairSite *site, QsRepair *offer)
{
  g_autoptr(GPtrArray) layers = list_layers(site);
  double worst = NAN;

  for (guint i = 0; i < layers->len; i++)
    worst = fmin(worst, qs_measure_bias_rounding(g_ptr_array_index(layers, i)));
  offer->exact = worst == INFINITY;
  offer->loss_db = offer->exact ? NAN : worst;
  return !isnan(worst);
}

static gboolean
apply_bias(const QsRepairSite *site, GError **error)
{
  g_autoptr(GPtrArray) layers = list_layers(site);

  for (guint i = 0; i < layers->len; i++)
    if (!qs_quantize_bias(g_ptr_array_index(layers, i), error))
      return FALSE;
  return TRUE;
}

const QsRepairKind qs_repair_transpose_weights = {
    "transpose-weights", N_("Store the weights transposed"), check_transpose, apply_transpose};
const QsRepairKind qs_repair_bias_scale = {
    "bias-scale", N_("Store the bias with the scale of the products"), check_bias, apply_bias};
