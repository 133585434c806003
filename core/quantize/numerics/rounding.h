/* Rounding a layer's weights to symmetric int8. */
#pragma once

#include "core/quantize/numerics/filters.h"

typedef struct {
  QsFilters filters;
  QsFilters result_filters; /* where the integers go, which may be another layout */
  const float *weights;
  float factor;                /* multiplies all weights */
  const float *input_factors;  /* (nullable): the input comes divided by these, by channel */
  const float *output_factors; /* (nullable): the output is to be divided by these */
  /* (nullable): the mean of each channel of the input, as it comes. The bias then makes up for the
   * mean of the error. */
  const float *input_means;
  gboolean balances_kernels; /* the errors within a convolution's kernel should cancel */
  gboolean limits_pairs;     /* no two products may overflow int16 */
  float input_scale;         /* if not 0, scales are widened until the bias fits int32 */
} QsWeightRounding;

/* @scales: (out): one for each filter, or one in all, as @n_scales says
 * @bias: (inout) (nullable): one for each filter */
void qs_round_weights(const QsWeightRounding *rounding, gint8 *integers, float *scales,
                      gsize n_scales, float *bias);
