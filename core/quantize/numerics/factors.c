#include "core/quantize/numerics/factors.h"

#include "core/passes/common/constants.h"

#include <math.h>

/* A channel that was quiet on the samples may not be so on others. */
#define LEAST_SHARE_OF_PEAK (1 / 64.0f)
/* The noise of a large layer is estimated on about so many of its filters. */
#define MEASURED_FILTERS 128

static const double alphas[] = {0.35, 0.5, 0.65, 0.8};

/* By input channel. */
typedef struct {
  gsize count;
  float *peaks;  /* of the input */
  float *energy; /* of the input, without its mean, which the bias makes up for */
  float *weight_peaks;
  float *weight_energy; /* summed over all weights that read the channel */
  GPtrArray *weights;   /* of QsTensor, by layer */
} Channels;

static inline __attribute__((always_inline)) void
add_weights(const float *restrict weights, gsize count, float *restrict peaks,
            float *restrict energy)
{
  for (gsize i = 0; i < count; i++) {
    peaks[i] = fabsf(weights[i]) > peaks[i] ? fabsf(weights[i]) : peaks[i];
    energy[i] += weights[i] * weights[i];
  }
}

static void
measure_weights(Channels *c, const QsFilters *filters, const float *weights)
{
  g_autofree float *block = g_new(float, QS_FILTER_BLOCK *qs_filters_length(filters));

  for (gsize first = 0; first < filters->count; first += QS_FILTER_BLOCK) {
    gsize n_rows = qs_filters_read(filters, weights, first, block) * filters->n_taps;
    for (gsize row = 0; row < n_rows; row++) {
      const float *w = block + row * filters->depth;
      gsize channel = qs_filters_first_input(filters, first + row / filters->n_taps);
      gsize left = filters->depth;
      /* Loops of a fixed length are vectorised. */
      for (; left >= 8; left -= 8, w += 8, channel += 8)
        add_weights(w, 8, c->weight_peaks + channel, c->weight_energy + channel);
      add_weights(w, left, c->weight_peaks + channel, c->weight_energy + channel);
    }
  }
}

static gboolean
measure_filters(const QsNode *layer, float *peaks, GError **error)
{
  g_autoptr(QsTensor) weights = qs_load_real_weight(qs_node_input(layer, 1), error);
  QsFilters filters;

  if (!weights || !qs_filters_init(&filters, layer))
    return weights != NULL;

  gsize length = qs_filters_length(&filters);
  g_autofree float *block = g_new(float, QS_FILTER_BLOCK *length);
  for (gsize first = 0; first < filters.count; first += QS_FILTER_BLOCK) {
    gsize count = qs_filters_read(&filters, qs_tensor_data(weights, NULL), first, block);
    for (gsize n = 0; n < count; n++)
      peaks[first + n] = qs_find_peak(block + n * length, NULL, length);
  }
  return TRUE;
}

static void
raise_quiet_channels(float *peaks, gsize count)
{
  float least = qs_usable_scale(qs_find_peak(peaks, NULL, count) * LEAST_SHARE_OF_PEAK);

  for (gsize i = 0; i < count; i++)
    peaks[i] = MAX(peaks[i], least);
}

static gboolean
measure(Channels *c, const QsBalancing *balancing, GError **error)
{
  for (gsize i = 0; i < c->count; i++) {
    const QsChannelStats *stats = &balancing->range->channels[i];
    c->peaks[i] =
        MAX(MIN(stats->max, balancing->interval.high), -MAX(stats->min, balancing->interval.low));
    c->energy[i] = MAX(stats->mean_square - stats->mean * stats->mean, 0);
  }
  if (balancing->producer && !measure_filters(balancing->producer, c->peaks, error))
    return FALSE;

  for (guint i = 0; i < balancing->layers->len; i++) {
    const QsNode *layer = g_ptr_array_index(balancing->layers, i);
    QsTensor *weights = qs_load_real_weight(qs_node_input(layer, 1), error);
    QsFilters filters;
    if (!weights)
      return FALSE;
    g_ptr_array_add(c->weights, weights);
    if (qs_filters_init(&filters, layer))
      measure_weights(c, &filters, qs_tensor_data(weights, NULL));
  }
  raise_quiet_channels(c->peaks, c->count);
  raise_quiet_channels(c->weight_peaks, c->count);
  return TRUE;
}

/* The largest factor is 1. Returns: (transfer full) */
static QsTensor *
make_factors(const Channels *c, double alpha)
{
  QsTensor *tensor = qs_tensor_new_from_data(QS_DTYPE_F32, &QS_SHAPE((gint64)c->count), NULL);
  float *factors = qs_tensor_edit(tensor);

  for (gsize i = 0; i < c->count; i++)
    factors[i] = alpha > 0
                     ? qs_usable_scale(pow(c->peaks[i], alpha) / pow(c->weight_peaks[i], 1 - alpha))
                     : 1;
  float largest = qs_find_peak(factors, NULL, c->count);
  for (gsize i = 0; i < c->count; i++)
    factors[i] /= largest;
  return tensor;
}

QsInterval
qs_rescale_interval(const QsRange *range, QsInterval interval, const float *factors)
{
  QsInterval result = {0, 0};

  for (gsize i = 0; i < range->n_channels; i++) {
    result.low = MIN(result.low, MAX(range->channels[i].min, interval.low) / factors[i]);
    result.high = MAX(result.high, MIN(range->channels[i].max, interval.high) / factors[i]);
  }
  return result;
}

/* Rounding adds a twelfth of a step's square, but no more than the channel holds. */
static double
estimate_input_noise(const Channels *c, const QsBalancing *balancing, const float *factors)
{
  QsInterval interval = qs_rescale_interval(balancing->range, balancing->interval, factors);
  double step = ((double)interval.high - interval.low) / G_MAXUINT8, noise = 0;

  for (gsize i = 0; i < c->count; i++)
    noise += c->weight_energy[i] * MIN(step * step * factors[i] * factors[i] / 12,
                                       balancing->range->channels[i].mean_square);
  return noise;
}

/* Adds a layer's to @noises, for each of the @candidates. */
static void
estimate_weight_noise(const Channels *c, const QsFilters *filters, const float *weights,
                      const GPtrArray *candidates, double *noises)
{
  gsize length = qs_filters_length(filters);
  gsize stride = filters->n_groups > 1 ? 1 : MAX(filters->count / MEASURED_FILTERS, 1);
  g_autofree float *block = g_new(float, QS_FILTER_BLOCK *length);
  g_autofree double *energies = g_new0(double, candidates->len * filters->n_groups);

  for (guint k = 0; k < candidates->len; k++) {
    const float *factors = qs_tensor_data(candidates->pdata[k], NULL);
    for (gsize i = 0; i < c->count; i++)
      energies[k * filters->n_groups + i / filters->depth] +=
          c->energy[i] / ((double)factors[i] * factors[i]);
  }
  for (gsize first = 0; first < filters->count; first += stride * QS_FILTER_BLOCK) {
    gsize count = qs_filters_read(filters, weights, first, block);
    double n_stood_for = (double)MIN(stride * QS_FILTER_BLOCK, filters->count - first) / count;
    for (gsize n = 0; n < count; n++) {
      gsize channel = qs_filters_first_input(filters, first + n);
      for (guint k = 0; k < candidates->len; k++) {
        const float *factors = (const float *)qs_tensor_data(candidates->pdata[k], NULL) + channel;
        float peak = 0;
        for (gsize i = 0; i < length; i += filters->depth)
          peak = fmaxf(peak, qs_find_peak(block + n * length + i, factors, filters->depth));
        noises[k] += n_stood_for * pow(peak / G_MAXINT8, 2) / 12 * filters->n_taps *
                     energies[k * filters->n_groups + channel / filters->depth];
      }
    }
  }
}

/* Returns: (nullable) (transfer full) */
static QsTensor *
find_quietest(const Channels *c, const QsBalancing *balancing)
{
  g_autoptr(GPtrArray) candidates = qs_tensor_list_new();
  double noises[G_N_ELEMENTS(alphas) + 1];
  guint best = 0;

  for (guint k = 0; k < G_N_ELEMENTS(noises); k++) {
    g_ptr_array_add(candidates, make_factors(c, k > 0 ? alphas[k - 1] : 0));
    noises[k] = estimate_input_noise(c, balancing, qs_tensor_data(candidates->pdata[k], NULL));
  }
  for (guint i = 0; i < balancing->layers->len; i++) {
    QsFilters filters;
    if (qs_filters_init(&filters, g_ptr_array_index(balancing->layers, i)))
      estimate_weight_noise(c, &filters, qs_tensor_data(c->weights->pdata[i], NULL), candidates,
                            noises);
  }
  for (guint k = 1; k < G_N_ELEMENTS(noises); k++)
    best = noises[k] < noises[best] ? k : best;

  double gain = 10 * log10(noises[0] / noises[best]);
  g_debug("%s: factors with alpha %.2f gain %.1f dB", balancing->range->tensor,
          best > 0 ? alphas[best - 1] : 0, gain);
  return best > 0 && gain >= balancing->least_gain ? qs_tensor_ref(candidates->pdata[best]) : NULL;
}

GPtrArray *
qs_choose_factors(const QsBalancing *balancing, GError **error)
{
  gsize count = balancing->range->n_channels;
  g_autofree float *floats = g_new0(float, 4 * count);
  g_autoptr(GPtrArray) weights = qs_tensor_list_new();
  Channels c = {count, floats, floats + count, floats + 2 * count, floats + 3 * count, weights};

  if (!measure(&c, balancing, error))
    return NULL;

  GPtrArray *result = qs_tensor_list_new();
  QsTensor *factors =
      balancing->alpha > 0 ? make_factors(&c, balancing->alpha) : find_quietest(&c, balancing);
  if (factors)
    g_ptr_array_add(result, factors);
  return result;
}
