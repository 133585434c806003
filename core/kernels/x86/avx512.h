/* The primitives of AVX-512 F, BW, DQ and VL; see simd/vector.h. A tile is 8x32. */
#pragma once

#include <immintrin.h>

#define LANES 16
#define PANEL_VECTORS 2
#define TILE_ROWS 8
#define GROUP_TILE_ROWS 8
#define BYTE_TILE_ROWS 8

#include "core/kernels/simd/types.h"

QS_ALWAYS_INLINE Floats
multiply_add(Floats a, Floats b, Floats c)
{
  return _mm512_fmadd_ps(a, b, c);
}

QS_ALWAYS_INLINE Floats
minimum(Floats a, Floats b)
{
  return _mm512_min_ps(a, b);
}

QS_ALWAYS_INLINE Floats
maximum(Floats a, Floats b)
{
  return _mm512_max_ps(a, b);
}

QS_ALWAYS_INLINE Floats
square_root(Floats x)
{
  return _mm512_sqrt_ps(x);
}

QS_ALWAYS_INLINE Floats
round_down(Floats x)
{
  return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEG_INF);
}

QS_ALWAYS_INLINE Floats
round_up(Floats x)
{
  return _mm512_roundscale_ps(x, _MM_FROUND_TO_POS_INF);
}

QS_ALWAYS_INLINE Floats
round_even(Floats x)
{
  return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT);
}

QS_ALWAYS_INLINE Ints
to_nearest(Floats x)
{
  return (Ints)_mm512_cvtps_epi32(x);
}

QS_ALWAYS_INLINE Floats
load_first(const float *x, size_t count)
{
  return _mm512_maskz_loadu_ps((uint16_t)((1u << count) - 1), x);
}

QS_ALWAYS_INLINE void
store_first(float *y, Floats v, size_t count)
{
  _mm512_mask_storeu_ps(y, (uint16_t)((1u << count) - 1), v);
}

QS_ALWAYS_INLINE Ints
load_bytes(const void *x, bool is_signed)
{
  __m128i bytes = _mm_loadu_si128(x);
  return (Ints)(is_signed ? _mm512_cvtepi8_epi32(bytes) : _mm512_cvtepu8_epi32(bytes));
}

QS_ALWAYS_INLINE Floats
load_halves(const void *x)
{
  return _mm512_cvtph_ps(_mm256_loadu_si256(x));
}

QS_ALWAYS_INLINE void
store_bytes(void *y, Ints a, Ints b)
{
  _mm_storeu_si128(y, _mm512_cvtepi32_epi8((__m512i)a));
  _mm_storeu_si128((void *)((char *)y + LANES), _mm512_cvtepi32_epi8((__m512i)b));
}

QS_ALWAYS_INLINE Floats
add_product(Floats sum, Floats x, Floats w)
{
  ACCUMULATE("vfmadd231ps %2, %1, %0", sum, x, w, multiply_add(x, w, sum));
  return sum;
}

QS_ALWAYS_INLINE Ints
add_pairs(Ints sum, Ints x, Ints w)
{
  Bits products = (Bits)_mm512_madd_epi16((__m512i)x, (__m512i)w);
  ACCUMULATE("vpaddd %1, %0, %0", sum, products, products, (Ints)((Bits)sum + products));
  return sum;
}

QS_ALWAYS_INLINE Words
clamped_pairs(Ints x, Ints w)
{
  return (Words)_mm512_maddubs_epi16((__m512i)x, (__m512i)w);
}

QS_ALWAYS_INLINE Ints
add_clamped_quads(Ints sum, Ints x, Ints w)
{
  return add_pairs(sum, (Ints)clamped_pairs(x, w), (Ints)_mm512_set1_epi16(1));
}

#include "core/kernels/simd/vector.h"
