/* Widens the scales of a product's weights until they cannot saturate AVX2's uint8 x int8 kernels.
 */
#include "core/passes/repairs/repair-kind.h"

#include "core/passes/common/constants.h"
#include "core/passes/ort/saturation.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* Rounding moves a pair's sum by at most 1, which leaves it within QS_SAFE_PAIR_SUM. */
#define RESCALED_PEAK 127.0f
/* The loss is measured on about so many of a tensor's weights. */
#define MEASURED_WEIGHTS 4096

/* A layer's weights, and by how much each channel's scale must grow. */
typedef struct {
  QsNode *layer;
  const QsProductSlots *slots; /* NULL for a float layer behind a DQ */
  QsTensor *weights;           /* loaded */
  const QsTensor *scale;
  const QsTensor *zero_point; /* (nullable) */
  QsSumLayout layout;
  gboolean by_channel;
  float *factors;
} Rescaling;

static void
clear_rescaling(Rescaling *r)
{
  g_clear_pointer(&r->weights, qs_tensor_unref);
  g_free(r->factors);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rescaling, clear_rescaling)

static float
of_channel(const QsTensor *parameter, gsize channel)
{
  return parameter ? (float)qs_tensor_get(parameter, channel % parameter->count) : 0;
}

static QsValue *
integer_bias(const Rescaling *r)
{
  return r->slots->integer_bias ? qs_node_input(r->layer, r->slots->integer_bias) : NULL;
}

/* Returns: (nullable): the weights' integers */
static const QsValue *
read_operator_form(Rescaling *r)
{
  const QsValue *bias = integer_bias(r);

  if (!r->slots->scale || (bias && (!qs_value_load(bias) || bias->type.dtype != QS_DTYPE_S32)))
    return NULL;
  r->scale = qs_value_load(qs_node_input(r->layer, r->slots->scale));
  r->zero_point = qs_value_load(qs_node_input(r->layer, r->slots->zero_point));
  r->by_channel = TRUE;
  return qs_node_input(r->layer, r->slots->weights);
}

static const QsValue *
read_qdq_form(Rescaling *r)
{
  const QsNode *dq = qs_value_dq(qs_node_input(r->layer, 1));
  QsQuantParams params;

  if (!qs_node_get_quant_params(dq, &params) || params.block_size > 0 ||
      (params.axis >= 0 && params.axis != qs_output_channel_axis(r->layer)) ||
      (qs_value_dq(qs_node_input(r->layer, 2)) && isnan(qs_measure_bias_rounding(r->layer))))
    return NULL;
  r->scale = params.scale;
  r->zero_point = params.zero_point;
  r->by_channel = qs_graph_opset(dq->graph, QS_DOMAIN_ONNX) >= 13;
  return qs_node_input(dq, 0);
}

static gboolean
has_length(const QsTensor *parameter, gsize n_channels)
{
  return !parameter || parameter->count == 1 || parameter->count == n_channels;
}

static gboolean
read_weights(Rescaling *r)
{
  const QsValue *integers = r->slots ? read_operator_form(r) : read_qdq_form(r);
  g_autoptr(QsTensor) stored = integers ? qs_value_dup_integers(integers) : NULL;

  if (!stored || stored->dtype != QS_DTYPE_S8 || !r->scale || r->scale->dtype != QS_DTYPE_F32 ||
      !qs_lay_out_sums(r->layer, &stored->shape, &r->layout))
    return FALSE;

  /* Runtimes take a scale for each column only from a plain matrix. */
  gsize n_channels = r->layout.n_channels;
  const QsTensor *bias = r->slots ? qs_value_load(integer_bias(r)) : NULL;
  r->by_channel = r->scale->count > 1 ||
                  (r->by_channel && n_channels > 1 && (!bias || bias->count == n_channels) &&
                   (stored->shape.rank == 2 || qs_node_has_flag(r->layer, QS_OP_CONVOLVES)));
  if (!has_length(r->scale, n_channels) || !has_length(r->zero_point, n_channels) ||
      (bias && r->by_channel && (gsize)qs_shape_count(&bias->shape) % n_channels))
    return FALSE;
  r->weights = qs_tensor_dup_loaded(stored, NULL);
  return r->weights != NULL;
}

/* The new weights have a zero point of 0. A channel that has that, and is safe, stays. */
static float
find_factor(QsPairRange pairs, float zero_point)
{
  float peak = fmaxf((float)pairs.high - 2 * zero_point, 2 * zero_point - (float)pairs.low);

  if (zero_point != 0)
    return fmaxf(peak, fabsf(zero_point) - G_MININT8) / RESCALED_PEAK;
  return peak > QS_SAFE_PAIR_SUM ? peak / RESCALED_PEAK : 1;
}

/* Returns: whether r->layer can saturate, and rescaling can cure it */
static gboolean
plan_rescaling(Rescaling *r)
{
  r->slots = qs_product_slots(r->layer);
  if (!read_weights(r))
    return FALSE;

  g_autofree QsPairRange *pairs = qs_measure_pairs(r->weights, &r->layout);
  gboolean is_unsafe = FALSE;
  float largest = 1;
  r->factors = g_new(float, r->layout.n_channels);
  for (gsize c = 0; c < r->layout.n_channels; c++) {
    is_unsafe |= MAX(pairs[c].high, -pairs[c].low) > QS_SAFE_PAIR_SUM;
    r->factors[c] = find_factor(pairs[c], of_channel(r->zero_point, c));
    largest = fmaxf(largest, r->factors[c]);
  }
  for (gsize c = 0; !r->by_channel && c < r->layout.n_channels; c++)
    r->factors[c] = largest;
  return is_unsafe;
}

static inline gint8
rescale_weight(float centred, float factor)
{
  /* Floats of this size have no fraction, so the sum rounds. */
  return (gint8)((centred / factor + 0x1.8p23f) - 0x1.8p23f);
}

static double
measure_loss(const Rescaling *r)
{
  const gint8 *w = qs_tensor_data(r->weights, NULL);
  gsize step = r->weights->count / MEASURED_WEIGHTS;
  double signal = 0, noise = 0;

  /* A prime step meets every channel and every pixel. */
  step = step > 1 ? g_spaced_primes_closest((guint)MIN(step, G_MAXUINT)) : 1;
  for (gsize i = 0; i < r->weights->count; i += step) {
    gsize c = i / r->layout.inner % r->layout.n_channels;
    float old = (float)w[i] - of_channel(r->zero_point, c), factor = r->factors[c];
    double scale = of_channel(r->scale, c);
    double error = (old - (float)rescale_weight(old, factor) * factor) * scale;
    signal += old * scale * old * scale;
    noise += error * error;
  }
  return noise > 0 ? 10 * log10(signal / noise) : NAN;
}

static gboolean
check_rescale(const QsRepairSite *site, QsRepair *offer)
{
  g_autoptr(GPtrArray) layers = qs_site_list_products(site);
  gboolean is_needed = FALSE;

  offer->exact = FALSE;
  for (guint i = 0; i < layers->len; i++) {
    g_auto(Rescaling) r = {g_ptr_array_index(layers, i)};
    if (plan_rescaling(&r)) {
      is_needed = TRUE;
      offer->loss_db = fmin(offer->loss_db, measure_loss(&r));
    }
  }
  return is_needed;
}

static QsTensor *
make_weights(const Rescaling *r)
{
  QsTensor *weights = qs_tensor_new_from_data(QS_DTYPE_S8, &r->weights->shape, NULL);
  const gint8 *old = qs_tensor_data(r->weights, NULL);
  gint8 *w = qs_tensor_edit(weights);
  QsSumLayout layout = r->layout;
  g_autofree float *zero_points = g_new(float, layout.n_channels);

  for (gsize c = 0; c < layout.n_channels; c++)
    zero_points[c] = of_channel(r->zero_point, c);
  for (gsize outer = 0; outer < layout.outer; outer++)
    for (gsize c = 0; c < layout.n_channels; c++)
      for (gsize i = 0; i < layout.inner; i++)
        *w++ = rescale_weight((float)*old++ - zero_points[c], r->factors[c]);
  return weights;
}

/* @inputs: (out): the weights, their scale and their zero point */
static void
add_constants(const Rescaling *r, const QsValue *old, QsValue *inputs[3])
{
  QsGraph *graph = r->layer->graph;
  QsShape shape = r->by_channel ? QS_SHAPE((gint64)r->layout.n_channels) : QS_SHAPE_SCALAR;
  QsTensor *scale = qs_tensor_new_from_data(QS_DTYPE_F32, &shape, NULL);

  for (gsize c = 0; c < MIN(scale->count, r->layout.n_channels); c++)
    qs_tensor_set(scale, c, of_channel(r->scale, c) * r->factors[c]);
  inputs[0] = qs_add_twin(graph, old, "_rescaled");
  qs_value_set_initializer(inputs[0], make_weights(r));
  inputs[1] = qs_graph_add_constant(graph, inputs[0]->name, "_scale", scale);
  inputs[2] = qs_graph_add_constant(graph, inputs[0]->name, "_zero_point",
                                    qs_tensor_new_from_data(QS_DTYPE_S8, &shape, NULL));
}

static void
rescale_operator_form(const Rescaling *r)
{
  const guint slots[] = {r->slots->weights, r->slots->scale, r->slots->zero_point};
  const QsValue *bias = integer_bias(r);
  QsValue *inputs[3];

  add_constants(r, qs_node_input(r->layer, slots[0]), inputs);
  for (guint i = 0; i < G_N_ELEMENTS(slots); i++)
    qs_replace_input(r->layer, slots[i], inputs[i]);
  if (!bias)
    return;

  const QsTensor *old = qs_value_load(bias);
  QsTensor *integers = qs_tensor_new_from_data(QS_DTYPE_S32, &old->shape, NULL);
  QsValue *rescaled = qs_add_twin(r->layer->graph, bias, "_rescaled");
  for (gsize i = 0; i < old->count; i++)
    qs_tensor_set(integers, i, qs_tensor_get(old, i) / r->factors[i % r->layout.n_channels]);
  qs_value_set_initializer(rescaled, integers);
  qs_replace_input(r->layer, r->slots->integer_bias, rescaled);
}

/* A runtime adds such a bias to the products, so it must keep their scale. */
static gboolean
has_integer_bias(const QsNode *layer)
{
  const QsValue *product = qs_node_output(layer, 0);
  const QsNode *add = qs_node_is(layer, "MatMul") ? qs_only_consumer_if(product, "Add") : NULL;
  const QsNode *dq = qs_value_dq(add ? qs_other_input(add, product) : qs_node_input(layer, 2));

  return dq && (!add || qs_node_quantized_dtype(dq) == QS_DTYPE_S32);
}

static gboolean
rescale_qdq_form(const Rescaling *r, GError **error)
{
  QsNode *layer = r->layer;
  const QsNode *old = qs_value_dq(qs_node_input(layer, 1));
  QsValue *real = qs_add_twin(layer->graph, qs_node_output(old, 0), "_rescaled");
  QsValue *inputs[4] = {NULL};

  add_constants(r, qs_node_input(old, 0), inputs);
  QsNode *dq = qs_add_op(old, "DequantizeLinear", inputs, real);
  if (r->by_channel)
    qs_node_set_attr(dq, qs_attr_new_int("axis", qs_output_channel_axis(layer)));
  qs_node_infer(dq, NULL);
  qs_replace_input(layer, 1, real);
  return !has_integer_bias(layer) || qs_quantize_bias(layer, error);
}

static gboolean
apply_rescale(const QsRepairSite *site, GError **error)
{
  g_autoptr(GPtrArray) layers = qs_site_list_products(site);

  for (guint i = 0; i < layers->len; i++) {
    g_auto(Rescaling) r = {g_ptr_array_index(layers, i)};
    if (!plan_rescaling(&r))
      continue;
    if (r.slots)
      rescale_operator_form(&r);
    else if (!rescale_qdq_form(&r, error))
      return FALSE;
  }
  return TRUE;
}

const QsRepairKind qs_repair_rescale_weights = {"rescale-weights",
                                                N_("Rescale the weights until no pair overflows"),
                                                check_rescale, apply_rescale};
