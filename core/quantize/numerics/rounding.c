#include "core/quantize/numerics/rounding.h"

#include "core/passes/common/constants.h"

#include <math.h>

/* Half of int32, which leaves the other half to the sum of products. */
#define MAX_INTEGER_BIAS 0x1p30
/* Each weight of a pair moves by less than 1, which leaves the pair's sum within 128. */
#define MAX_WEIGHT 127.0f
#define LEAST_ERROR_TO_FLIP 0.05f

/* Reads a block of filters, with the factors applied. Returns: how many */
static gsize
read_filters(const QsWeightRounding *r, gsize first, float *block)
{
  const QsFilters *filters = &r->filters;
  gsize count = qs_filters_read(filters, r->weights, first, block);

  if (!r->input_factors && !r->output_factors && r->factor == 1)
    return count;
  for (gsize n = first; n < first + count; n++) {
    float factor = r->output_factors ? r->factor / r->output_factors[n] : r->factor;
    const float *factors =
        r->input_factors ? r->input_factors + qs_filters_first_input(filters, n) : NULL;
    for (gsize tap = 0; tap < filters->n_taps; tap++)
      for (gsize i = 0; i < filters->depth; i++)
        *block++ *= factors ? factor * factors[i] : factor;
  }
  return count;
}

/* The largest sum of two neighbours that a kernel adds first. */
static float
find_pair_peak(const QsFilters *filters, const float *filter)
{
  gsize length = qs_filters_length(filters);
  gsize run = filters->is_convolution ? length : filters->depth;
  float peak = 0;

  for (gsize first = 0; first < length; first += run) {
    for (gsize i = first; i + 1 < first + run; i += 2) {
      float sum = fabsf(filter[i] + filter[i + 1]);
      peak = sum > peak ? sum : peak;
    }
  }
  return peak;
}

static float
find_least_scale(const QsWeightRounding *r, const float *filter, float bias)
{
  float peak = qs_find_peak(filter, NULL, qs_filters_length(&r->filters));

  if (r->limits_pairs)
    peak = fmaxf(peak, find_pair_peak(&r->filters, filter));
  return fmaxf(peak / MAX_WEIGHT,
               r->input_scale > 0 ? (float)(fabsf(bias) / (r->input_scale * MAX_INTEGER_BIAS)) : 0);
}

/* Leaves each weight's error, in steps, in its place. */
static void
round_filter(float *restrict filter, gsize length, float scale, gint8 *restrict integers)
{
  for (gsize i = 0; i < length; i++) {
    float steps = filter[i] / scale;
    steps = steps > -MAX_WEIGHT ? steps : -MAX_WEIGHT;
    steps = steps < MAX_WEIGHT ? steps : MAX_WEIGHT;
    /* Floats of this size have no fraction, so the sum rounds. */
    float rounded = (steps + 0x1.8p23f) - 0x1.8p23f;
    integers[i] = (gint8)rounded;
    filter[i] = rounded - steps;
  }
}

/* Neighbouring pixels are alike, so the sum of a kernel's errors counts about as much as the
 * errors do singly. Rounds weights the other way for as long as that lowers the two together. */
static void
balance_kernel(float *errors, gint8 *integers, gsize n_taps, gsize stride)
{
  float sum = 0;

  for (gsize tap = 0; tap < n_taps; tap++)
    sum += errors[tap * stride];
  while (fabsf(sum) > 0.5f) {
    float sign = sum > 0 ? 1 : -1;
    gsize worst = 0;
    for (gsize i = stride; i < n_taps * stride; i += stride)
      worst = sign * errors[i] > sign * errors[worst] ? i : worst;
    if (sign * errors[worst] < LEAST_ERROR_TO_FLIP || sign * (errors[worst] + sum) <= 1)
      return;
    integers[worst] = (gint8)(integers[worst] - (int)sign);
    errors[worst] -= sign;
    sum -= sign;
  }
}

static float
find_mean_error(const QsFilters *filters, const float *errors, const float *means)
{
  float sum = 0;

  for (gsize tap = 0; tap < filters->n_taps; tap++)
    for (gsize i = 0; i < filters->depth; i++)
      sum += *errors++ * means[i];
  return sum;
}

static float
find_common_scale(const QsWeightRounding *r, const float *bias, float *block)
{
  gsize length = qs_filters_length(&r->filters);
  float scale = 0;

  for (gsize first = 0; first < r->filters.count; first += QS_FILTER_BLOCK)
    for (gsize n = 0, count = read_filters(r, first, block); n < count; n++)
      scale = fmaxf(scale, find_least_scale(r, block + n * length, bias ? bias[first + n] : 0));
  return scale;
}

/* A filter of zeros takes any scale, but its bias is rounded by it. */
static float
settle_scale(float least)
{
  return least > 0 ? qs_usable_scale(fmaxf(least, 0x1p-80f)) : 1;
}

void
qs_round_weights(const QsWeightRounding *r, gint8 *integers, float *scales, gsize n_scales,
                 float *bias)
{
  const QsFilters *filters = &r->filters;
  gsize length = qs_filters_length(filters), size = MIN(QS_FILTER_BLOCK, filters->count) * length;
  g_autofree float *block = g_new0(float, size);
  g_autofree gint8 *rounded = g_new0(gint8, size);

  for (gsize n = 0; bias && r->output_factors && n < filters->count; n++)
    bias[n] /= r->output_factors[n];
  if (n_scales == 1)
    scales[0] = settle_scale(find_common_scale(r, bias, block));

  for (gsize first = 0; first < filters->count; first += QS_FILTER_BLOCK) {
    gsize count = read_filters(r, first, block);
    for (gsize n = first; n < first + count; n++) {
      float *filter = block + (n - first) * length;
      gint8 *result = rounded + (n - first) * length;
      if (n_scales > 1)
        scales[n] = settle_scale(find_least_scale(r, filter, bias ? bias[n] : 0));

      float scale = scales[n_scales > 1 ? n : 0];
      round_filter(filter, length, scale, result);
      for (gsize i = 0; r->balances_kernels && filters->n_taps > 1 && i < filters->depth; i++)
        balance_kernel(filter + i, result + i, filters->n_taps, filters->depth);
      if (bias && r->input_means)
        bias[n] -= scale * find_mean_error(filters, filter,
                                           r->input_means + qs_filters_first_input(filters, n));
    }
    qs_filters_write(&r->result_filters, integers, first, rounded);
  }
}
