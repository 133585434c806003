#include "core/kernels/avx2/vector.h"

/* Float sums move into a double this often, so that long rows keep their precision. */
enum {
  SUM_BLOCK = 1024
};

QS_ALWAYS_INLINE float
add_lanes(__m256 v)
{
  __m128 half = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
  half += _mm_movehl_ps(half, half);
  return half[0] + half[1];
}

QS_ALWAYS_INLINE __m256
keep_first(__m256 v, size_t count)
{
  return count >= 8 ? v : _mm256_and_ps(v, _mm256_castsi256_ps(first_lanes(count)));
}

QS_ALWAYS_INLINE __m256
add_term(bool squared, __m256 x, __m256 center, __m256 sum, size_t count)
{
  if (!squared)
    return sum + x;
  x = keep_first(x - center, count);
  return _mm256_fmadd_ps(x, x, sum);
}

/* Of the numbers, or of their squared distances from @center. */
QS_ALWAYS_INLINE double
sum_terms(bool squared, const float *x, __m256 center, size_t count)
{
  double total = 0;
  for (size_t i = 0; i < count;) {
    size_t end = qs_size_min(i + SUM_BLOCK, count);
    __m256 sums[4] = {0};
    for (; i + 32 <= end; i += 32) {
      UNROLLED
      for (size_t k = 0; k < 4; k++)
        sums[k] = add_term(squared, _mm256_loadu_ps(x + i + 8 * k), center, sums[k], 8);
    }
    for (; i < end; i += 8)
      sums[0] = add_term(squared, load_floats(x + i, end - i), center, sums[0], end - i);
    total += add_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }
  return total;
}

float
qs_sum_avx2(const float *x, size_t count)
{
  return (float)sum_terms(false, x, splat(0), count);
}

void
qs_range_avx2(const float *x, size_t count, float range[2])
{
  __m256 low = splat(range[0]), high = splat(range[1]);
  size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    /* These give their second operand when the first is NaN. */
    low = _mm256_min_ps(_mm256_loadu_ps(x + i), low);
    high = _mm256_max_ps(_mm256_loadu_ps(x + i), high);
  }
  float min = low[0], max = high[0];
  for (int lane = 1; lane < 8; lane++) {
    min = low[lane] < min ? low[lane] : min;
    max = high[lane] > max ? high[lane] : max;
  }
  range[0] = min;
  range[1] = max;
  qs_range_scalar(x + i, count - i, range);
}

void
qs_softmax_avx2(const float *x, float *y, size_t count, bool logarithm)
{
  float range[2] = {INFINITY, -INFINITY};
  qs_range_avx2(x, count, range);

  __m256 max = splat(range[1]), sums = splat(0);
  for (size_t i = 0; i < count; i += 8) {
    __m256 shifted = load_floats(x + i, count - i) - max, power = exponential(shifted);
    sums += keep_first(power, count - i);
    store_floats(y + i, logarithm ? shifted : power, count - i);
  }
  float sum = add_lanes(sums), operand = logarithm ? logf(sum) : 1 / sum;
  qs_binary_avx2(logarithm ? QS_BINARY_SUB : QS_BINARY_MUL, y, 1, &operand, 0, y, count);
}

QsMoments
qs_normalize_avx2(const float *x, const float *scale, const float *bias, float epsilon, float *y,
                  size_t count)
{
  float mean = qs_sum_avx2(x, count) / (float)count;
  float variance = (float)(sum_terms(true, x, splat(mean), count) / (double)count);
  float factor = 1 / sqrtf(variance + epsilon);

  for (size_t i = 0; i < count; i += 8) {
    __m256 v = (load_floats(x + i, count - i) - splat(mean)) * splat(factor);
    if (scale)
      v *= load_floats(scale + i, count - i);
    if (bias)
      v += load_floats(bias + i, count - i);
    store_floats(y + i, v, count - i);
  }
  return (QsMoments){mean, factor};
}

void
qs_compare_avx2(const float *x, const float *reference, float limit, size_t count, double sums[2])
{
  __m256d signal[2] = {0}, noise[2] = {0};
  size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    UNROLLED
    for (size_t k = 0; k < 2; k++) {
      __m256d wanted = _mm256_cvtps_pd(_mm_loadu_ps(reference + i + 4 * k));
      __m256d error = _mm256_cvtps_pd(_mm_loadu_ps(x + i + 4 * k)) - wanted;
      __m256d counts = _mm256_cmp_pd(_mm256_andnot_pd(_mm256_set1_pd(-0.0), wanted),
                                     _mm256_set1_pd(limit), _CMP_LE_OQ);
      wanted = _mm256_and_pd(wanted, counts);
      error = _mm256_and_pd(error, counts);
      signal[k] = _mm256_fmadd_pd(wanted, wanted, signal[k]);
      noise[k] = _mm256_fmadd_pd(error, error, noise[k]);
    }
  }
  for (int lane = 0; lane < 4; lane++) {
    sums[0] += signal[0][lane] + signal[1][lane];
    sums[1] += noise[0][lane] + noise[1][lane];
  }
  qs_compare_scalar(x + i, reference + i, limit, count - i, sums);
}
