/* Sums, ranges and normalizations of one row. */
#pragma once

#include "core/kernels/simd/elementwise.h"

/* Float sums move into a double this often, so that long rows keep their precision. */
enum {
  SUM_BLOCK = 1024
};

QS_ALWAYS_INLINE float
add_lanes(Floats v)
{
  UNROLLED
  for (size_t half = LANES / 2; half > 0; half /= 2) {
    UNROLLED
    for (size_t lane = 0; lane < half; lane++)
      v[lane] += v[lane + half];
  }
  return v[0];
}

QS_ALWAYS_INLINE Floats
keep_first(Floats v, size_t count)
{
  static const int32_t lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

  return count >= LANES ? v : where(load(lanes) < (int32_t)count, v, splat(0));
}

QS_ALWAYS_INLINE Floats
add_term(bool squared, Floats x, Floats center, Floats sum, size_t count)
{
  if (!squared)
    return sum + x;
  x = keep_first(x - center, count);
  return multiply_add(x, x, sum);
}

/* Of the numbers, or of their squared distances from @center. */
QS_ALWAYS_INLINE double
sum_terms(bool squared, const float *x, Floats center, size_t count)
{
  double total = 0;
  for (size_t i = 0; i < count;) {
    size_t end = qs_size_min(i + SUM_BLOCK, count);
    Floats sums[4] = {0};
    for (; i + 4 * LANES <= end; i += 4 * LANES) {
      UNROLLED
      for (size_t k = 0; k < 4; k++)
        sums[k] = add_term(squared, (Floats)load(x + i + LANES * k), center, sums[k], LANES);
    }
    for (; i < end; i += LANES)
      sums[0] = add_term(squared, load_floats(x + i, end - i), center, sums[0], end - i);
    total += add_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }
  return total;
}

static float
run_sum(const float *x, size_t count)
{
  return (float)sum_terms(false, x, splat(0), count);
}

static void
run_range(const float *x, size_t count, float range[2])
{
  Floats low = splat(range[0]), high = splat(range[1]);
  size_t i = 0;
  for (; i + LANES <= count; i += LANES) {
    /* These give their second operand when the first is NaN. */
    low = minimum((Floats)load(x + i), low);
    high = maximum((Floats)load(x + i), high);
  }
  float min = low[0], max = high[0];
  for (int lane = 1; lane < LANES; lane++) {
    min = low[lane] < min ? low[lane] : min;
    max = high[lane] > max ? high[lane] : max;
  }
  range[0] = min;
  range[1] = max;
  qs_range_scalar(x + i, count - i, range);
}

/* NaN is ignored. */
QS_ALWAYS_INLINE float
find_maximum(const float *x, size_t count)
{
  float range[] = {INFINITY, -INFINITY};
  Floats max = splat(-INFINITY);

  if (count < LANES) {
    qs_range_scalar(x, count, range);
    return range[1];
  }
  for (size_t i = 0; i + LANES < count; i += LANES)
    max = maximum((Floats)load(x + i), max);
  max = maximum((Floats)load(x + count - LANES), max);
  UNROLLED
  for (size_t half = LANES / 2; half > 0; half /= 2) {
    UNROLLED
    for (size_t lane = 0; lane < half; lane++)
      max[lane] = max[lane] > max[lane + half] ? max[lane] : max[lane + half];
  }
  return max[0];
}

/* Stores the powers, or their logarithms, and returns the powers. Those that would be subnormal are
 * a plain 0, since some CPUs take very long over such numbers. NaN gives NaN. */
QS_ALWAYS_INLINE Floats
take_powers(bool logarithm, const float *x, Floats max, float *y, size_t count)
{
  Floats shifted = load_floats(x, count) - max;
  Floats power =
      where(shifted > -86, small_power(shifted, (float)M_LOG2E), maximum(splat(0), shifted));
  store_floats(y, logarithm ? shifted : power, count);
  return keep_first(power, count);
}

QS_ALWAYS_INLINE void
soften(bool logarithm, const float *x, float *y, size_t count)
{
  Floats max = splat(find_maximum(x, count)), sums = splat(0);
  size_t i = 0;

  for (; i + LANES <= count; i += LANES)
    sums += take_powers(logarithm, x + i, max, y + i, LANES);
  if (i < count)
    sums += take_powers(logarithm, x + i, max, y + i, count - i);
  float sum = add_lanes(sums), operand = logarithm ? logf(sum) : 1 / sum;
  map_binary(logarithm ? QS_BINARY_SUB : QS_BINARY_MUL, y, 1, &operand, 0, y, count);
}

static void
run_softmax(const float *x, float *y, size_t count, bool logarithm)
{
  if (count > 0 && logarithm)
    soften(true, x, y, count);
  else if (count > 0)
    soften(false, x, y, count);
}

static QsMoments
run_normalize(const float *x, const float *scale, const float *bias, float epsilon, float *y,
              size_t count)
{
  float mean = run_sum(x, count) / (float)count;
  float variance = (float)(sum_terms(true, x, splat(mean), count) / (double)count);
  float factor = 1 / sqrtf(variance + epsilon);

  for (size_t i = 0; i < count; i += LANES) {
    Floats v = (load_floats(x + i, count - i) - splat(mean)) * splat(factor);
    if (scale)
      v *= load_floats(scale + i, count - i);
    if (bias)
      v += load_floats(bias + i, count - i);
    store_floats(y + i, v, count - i);
  }
  return (QsMoments){mean, factor};
}

/* Half a vector of floats makes one of doubles. */
typedef float HalfFloats __attribute__((vector_size(2 * LANES)));
typedef double Doubles __attribute__((vector_size(4 * LANES)));

QS_ALWAYS_INLINE void
widen_floats(Floats x, Doubles wide[2])
{
  HalfFloats halves[2];
  memcpy(halves, &x, sizeof x);
  wide[0] = __builtin_convertvector(halves[0], Doubles);
  wide[1] = __builtin_convertvector(halves[1], Doubles);
}

static void
run_compare(const float *x, const float *reference, float limit, size_t count, double sums[2])
{
  Doubles signal[2] = {0}, noise[2] = {0}, wanted[2], found[2];
  size_t i = 0;
  for (; i + LANES <= count; i += LANES) {
    Ints counts = magnitude((Floats)load(reference + i)) <= limit;
    widen_floats((Floats)(load(reference + i) & counts), wanted);
    widen_floats((Floats)(load(x + i) & counts), found);
    UNROLLED
    for (size_t k = 0; k < 2; k++) {
      signal[k] += wanted[k] * wanted[k];
      noise[k] += (found[k] - wanted[k]) * (found[k] - wanted[k]);
    }
  }
  for (int lane = 0; lane < LANES / 2; lane++) {
    sums[0] += signal[0][lane] + signal[1][lane];
    sums[1] += noise[0][lane] + noise[1][lane];
  }
  qs_compare_scalar(x + i, reference + i, limit, count - i, sums);
}

static void
use_rows(QsKernels *kernels)
{
  kernels->sum = run_sum;
  kernels->softmax = run_softmax;
  kernels->normalize = run_normalize;
  kernels->range = run_range;
  kernels->compare = run_compare;
}
