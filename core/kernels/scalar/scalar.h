/* The portable kernels: the reference for every other set, and their fallback. */
#pragma once

#include "core/kernels/kernels.h"

#define QS_SCALAR_TILE_ROWS 2
#define QS_SCALAR_TILE_COLUMNS 16

extern const QsKernels qs_kernels_scalar;

QsTileFunc qs_float_tile_scalar, qs_integer_tile_scalar;
QsTileFunc qs_float_depthwise_scalar, qs_integer_depthwise_scalar;
QsFinishFunc qs_float_finish_scalar, qs_integer_finish_scalar;
QsExpandFunc qs_expand_scalar;
QsSaturateFunc qs_saturate_scalar;
QsWidenFunc qs_widen_scalar;
QsUnaryFunc qs_unary_scalar;
QsBinaryFunc qs_binary_scalar;
QsSelectFunc qs_select_scalar;
QsSumFunc qs_sum_scalar;
QsSoftmaxFunc qs_softmax_scalar;
QsNormalizeFunc qs_normalize_scalar;
QsRangeFunc qs_range_scalar;
QsCompareFunc qs_compare_scalar;
QsQuantizeFunc qs_quantize_scalar;
QsDequantizeFunc qs_dequantize_scalar;
QsFromHalfFunc qs_from_half_scalar;
QsToHalfFunc qs_to_half_scalar;
QsCombineFunc qs_integer_add_scalar, qs_integer_mul_scalar;
QsPoolFunc qs_max_pool_scalar, qs_sum_pool_scalar;
QsTransposeFunc qs_transpose_scalar;

static inline int32_t
qs_load_byte(const void *data, bool is_signed, size_t index)
{
  return is_signed ? ((const int8_t *)data)[index] : ((const uint8_t *)data)[index];
}

/* NaN stays; @high wins when the bounds cross. */
static inline float
qs_clamp(float x, float low, float high)
{
  x = x < low ? low : x;
  return x > high ? high : x;
}

/* Rounds half to even, adds the zero point and clamps; NaN gives the lower bound. */
static inline int32_t
qs_round(float x, QsRounding rounding)
{
  float low = (float)(rounding.low - rounding.zero_point);
  float high = (float)(rounding.high - rounding.zero_point);
  x = x > low ? x : low;
  x = x < high ? x : high;
  /* Floats of this size have no fraction, so the sum rounds. */
  float rounded = (x + 0x1.8p23f) - 0x1.8p23f;
  return (int32_t)rounded + rounding.zero_point;
}

/* Elements k and k + 1 along a tile's whole depth, as offsets in a row. They may be in two taps. */
typedef struct {
  size_t k, first, second;
} QsPair;

typedef struct {
  size_t k, tap, in_tap;
} QsPairWalk;

QS_ALWAYS_INLINE size_t
qs_next_offset(const QsTile *tile, QsPairWalk *walk)
{
  size_t offset = tile->taps[walk->tap] + walk->in_tap;
  walk->k++;
  if (++walk->in_tap == tile->depth) {
    walk->in_tap = 0;
    walk->tap++;
  }
  return offset;
}

/* Leaves out the last element of an odd depth: one product alone always fits int16. */
QS_ALWAYS_INLINE bool
qs_next_pair(const QsTile *tile, QsPairWalk *walk, QsPair *pair)
{
  if (walk->k + 2 > tile->n_taps * tile->depth)
    return false;
  pair->k = walk->k;
  pair->first = qs_next_offset(tile, walk);
  pair->second = qs_next_offset(tile, walk);
  return true;
}

/* Takes from @sum what int16 cannot hold of @pair_sum. */
QS_ALWAYS_INLINE void
qs_lose_excess(int32_t pair_sum, int32_t *sum)
{
  int32_t kept = pair_sum < INT16_MIN ? INT16_MIN : pair_sum > INT16_MAX ? INT16_MAX : pair_sum;
  *sum = (int32_t)((uint32_t)*sum + (uint32_t)(kept - pair_sum));
}

static inline void
qs_saturate_pair(const int16_t *row, QsPair pair, const QsStoredPanel *panel, int32_t *sums)
{
  const int8_t *w = panel->weights + pair.k * panel->width;
  int32_t first = row[pair.first] + panel->input_zero_point;
  int32_t second = row[pair.second] + panel->input_zero_point;

  for (size_t c = 0, width = panel->width; c < width; c++)
    qs_lose_excess(first * w[c] + second * w[width + c], &sums[c]);
}
