/* What the AVX2 kernels share. A @count is that of the lanes in use; a constant 8 costs nothing. */
#pragma once

#include "core/kernels/avx2/avx2.h"
#include "core/kernels/scalar/scalar.h"

#include <immintrin.h>
#include <math.h>
#include <string.h>

/* For loops of a constant length over registers. Given a count, clang would unroll before it has
 * inlined the length, and leave the registers in memory. */
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

QS_ALWAYS_INLINE __m256
splat(float x)
{
  return _mm256_set1_ps(x);
}

QS_ALWAYS_INLINE __m256i
first_lanes(size_t count)
{
  return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count),
                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

/* The other lanes are 0. */
QS_ALWAYS_INLINE __m256
load_floats(const float *x, size_t count)
{
  return count >= 8 ? _mm256_loadu_ps(x) : _mm256_maskload_ps(x, first_lanes(count));
}

QS_ALWAYS_INLINE void
store_floats(float *y, __m256 v, size_t count)
{
  if (count >= 8) {
    _mm256_storeu_ps(y, v);
    return;
  }
  /* A masked store is slower than this on AMD's cores. */
  __m128 part = _mm256_castps256_ps128(v);
  if (count & 4) {
    _mm_storeu_ps(y, part);
    part = _mm256_extractf128_ps(v, 1);
    y += 4;
  }
  if (count & 2) {
    _mm_storeu_si64(y, _mm_castps_si128(part));
    part = _mm_movehl_ps(part, part);
    y += 2;
  }
  if (count & 1)
    _mm_store_ss(y, part);
}

QS_ALWAYS_INLINE __m256i
load_256(const void *x)
{
  return _mm256_loadu_si256(x);
}

QS_ALWAYS_INLINE __m128i
load_128(const void *x)
{
  return _mm_loadu_si128(x);
}

/* Eight bytes, as int32. */
QS_ALWAYS_INLINE __m256i
load_bytes(const void *x, bool is_signed)
{
  __m128i bytes = _mm_loadu_si64(x);
  return is_signed ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes);
}

QS_ALWAYS_INLINE __m256i
widen_bytes(__m128i bytes, bool is_signed)
{
  return is_signed ? _mm256_cvtepi8_epi16(bytes) : _mm256_cvtepu8_epi16(bytes);
}

/* As qs_clamp(). */
QS_ALWAYS_INLINE __m256
clamp(__m256 x, __m256 low, __m256 high)
{
  return _mm256_min_ps(high, _mm256_max_ps(low, x));
}

typedef struct {
  __m256 low, high; /* without the zero point */
  __m256i zero_point;
} Rounding;

QS_ALWAYS_INLINE Rounding
spread_rounding(const QsRounding *rounding)
{
  return (Rounding){splat((float)(rounding->low - rounding->zero_point)),
                    splat((float)(rounding->high - rounding->zero_point)),
                    _mm256_set1_epi32(rounding->zero_point)};
}

/* As qs_round(). */
QS_ALWAYS_INLINE __m256i
round_lanes(__m256 x, const Rounding *rounding)
{
  x = _mm256_min_ps(_mm256_max_ps(x, rounding->low), rounding->high);
  return _mm256_add_epi32(_mm256_cvtps_epi32(x), rounding->zero_point);
}

/* The low bytes of sixteen int32 that fit in int16. */
QS_ALWAYS_INLINE __m128i
narrow_to_bytes(__m256i first, __m256i second)
{
  __m256i even = _mm256_set1_epi64x(0x0e0c0a0806040200);
  __m256i bytes = _mm256_shuffle_epi8(_mm256_packs_epi32(first, second), even);
  return _mm_unpacklo_epi32(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1));
}

/* exp(x) = 2^n * exp(r), with |r| <= ln(2) / 2 and a Taylor series for exp(r). */
QS_ALWAYS_INLINE __m256
exponential(__m256 x)
{
  x = clamp(x, splat(-110), splat(90));
  __m256i n = _mm256_cvtps_epi32(x * splat((float)M_LOG2E));
  __m256 whole = _mm256_cvtepi32_ps(n);
  __m256 r = _mm256_fnmadd_ps(whole, splat((float)M_LN2), x);
  r = _mm256_fnmadd_ps(whole, splat((float)(M_LN2 - (float)M_LN2)), r);

  __m256 series = _mm256_fmadd_ps(splat(1.0f / 5040), r, splat(1.0f / 720));
  series = _mm256_fmadd_ps(series, r, splat(1.0f / 120));
  series = _mm256_fmadd_ps(series, r, splat(1.0f / 24));
  series = _mm256_fmadd_ps(series, r, splat(1.0f / 6));
  series = _mm256_fmadd_ps(series, r, splat(0.5f));
  series = _mm256_fmadd_ps(series, r, splat(1));
  series = _mm256_fmadd_ps(series, r, splat(1));

  /* A plain 0 for masked scores: some CPUs take very long over a product that underflows. */
  series = _mm256_andnot_ps(_mm256_cmp_ps(x, splat(-104), _CMP_LT_OQ), series);

  /* 2^n in two factors, since it need not be a float itself. */
  __m256i bias = _mm256_set1_epi32(127), half = _mm256_srai_epi32(n, 1);
  __m256i first = _mm256_slli_epi32(_mm256_add_epi32(half, bias), 23);
  __m256i second = _mm256_slli_epi32(_mm256_add_epi32(_mm256_sub_epi32(n, half), bias), 23);
  return series * _mm256_castsi256_ps(first) * _mm256_castsi256_ps(second);
}
