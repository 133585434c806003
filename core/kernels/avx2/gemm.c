/* 6x16 tiles: twelve registers of sums, two of weights, one for an input and one for a product.
 *
 * Integers go through vpmaddwd, which cannot saturate on differences of 8-bit numbers. It takes
 * two neighbours along the depth at once, so both kinds of tile advance by 4 bytes of input and
 * 64 bytes of weights, and share their loops. */
#include "core/kernels/avx2/vector.h"

enum {
  HEIGHT = QS_AVX2_TILE_ROWS,
  WIDTH = QS_AVX2_TILE_COLUMNS,
  VECTOR_BYTES = 64
};

QS_ALWAYS_INLINE __m256
multiply_add(bool is_integer, __m256 x, __m256 w, __m256 sum)
{
  /* Pinning each sum in place stops compilers from reordering the additions and spilling. */
  if (is_integer) {
    __m256i product = _mm256_madd_epi16(_mm256_castps_si256(x), _mm256_castps_si256(w));
    __asm__ volatile("vpaddd %1, %0, %0" : "+x"(sum) : "x"(product));
  } else {
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(x), "x"(w));
  }
  return sum;
}

QS_ALWAYS_INLINE void
accumulate(bool is_integer, size_t n_rows, const char *const *rows, size_t offset,
           const char *weights, __m256 sums[HEIGHT][2])
{
  __m256 left = _mm256_castsi256_ps(load_256(weights));
  __m256 right = _mm256_castsi256_ps(load_256(weights + 32));
  UNROLLED
  for (size_t r = 0; r < n_rows; r++) {
    float bits;
    memcpy(&bits, rows[r] + offset, sizeof bits);
    __m256 x = splat(bits);
    sums[r][0] = multiply_add(is_integer, x, left, sums[r][0]);
    sums[r][1] = multiply_add(is_integer, x, right, sums[r][1]);
  }
}

QS_ALWAYS_INLINE void
multiply_rows(bool is_integer, size_t n_rows, const QsTile *tile, float *result)
{
  size_t size = is_integer ? sizeof(int16_t) : sizeof(float);
  size_t run_bytes = qs_divide_up(tile->depth * size, 4) * 4;
  const char *weights = tile->weights;
  uintptr_t ahead = tile->ahead;
  size_t ahead_step = tile->ahead_step;
  const char *rows[HEIGHT];
  __m256 sums[HEIGHT][2];

  UNROLLED
  for (size_t r = 0; r < n_rows; r++) {
    rows[r] = tile->rows[r];
    sums[r][0] = sums[r][1] = _mm256_setzero_ps();
  }
  for (size_t t = 0; t < tile->n_taps; t++) {
    size_t offset = tile->taps[t] * size, end = offset + run_bytes;
    for (size_t stop = end - run_bytes % 16; offset != stop; offset += 16) {
      _mm_prefetch((const char *)ahead, _MM_HINT_T1);
      ahead += ahead_step;
      UNROLLED
      for (size_t k = 0; k < 4; k++, weights += VECTOR_BYTES)
        accumulate(is_integer, n_rows, rows, offset + 4 * k, weights, sums);
    }
    for (; offset != end; offset += 4, weights += VECTOR_BYTES)
      accumulate(is_integer, n_rows, rows, offset, weights, sums);
  }
  UNROLLED
  for (size_t r = 0; r < n_rows; r++) {
    _mm256_storeu_ps(result + r * WIDTH, sums[r][0]);
    _mm256_storeu_ps(result + r * WIDTH + 8, sums[r][1]);
  }
}

QS_ALWAYS_INLINE void
multiply_tile(bool is_integer, const QsTile *tile, void *sums)
{
  if (tile->n_rows == 6)
    multiply_rows(is_integer, 6, tile, sums);
  else if (tile->n_rows == 5)
    multiply_rows(is_integer, 5, tile, sums);
  else if (tile->n_rows == 4)
    multiply_rows(is_integer, 4, tile, sums);
  else if (tile->n_rows == 3)
    multiply_rows(is_integer, 3, tile, sums);
  else if (tile->n_rows == 2)
    multiply_rows(is_integer, 2, tile, sums);
  else
    multiply_rows(is_integer, 1, tile, sums);
}

void
qs_float_tile_avx2(const QsTile *tile, void *sums)
{
  multiply_tile(false, tile, sums);
}

void
qs_integer_tile_avx2(const QsTile *tile, void *sums)
{
  multiply_tile(true, tile, sums);
}

/* To [depth / 2][column][2]. */
QS_ALWAYS_INLINE void
expand(const uint8_t *panel, bool is_signed, const int16_t *zero_points, size_t n_taps,
       size_t depth, __m256i *expanded)
{
  __m128i zeros = narrow_to_bytes(_mm256_cvtepi16_epi32(load_128(zero_points)),
                                  _mm256_cvtepi16_epi32(load_128(zero_points + 8)));
  __m256i left_zeros = widen_bytes(_mm_unpacklo_epi8(zeros, zeros), is_signed);
  __m256i right_zeros = widen_bytes(_mm_unpackhi_epi8(zeros, zeros), is_signed);

  for (size_t t = 0; t < n_taps; t++, panel += depth * WIDTH)
    for (size_t k = 0; k < depth; k += 2) {
      __m128i even = load_128(panel + k * WIDTH);
      __m128i odd = k + 1 < depth ? load_128(panel + (k + 1) * WIDTH) : zeros;
      __m256i left = widen_bytes(_mm_unpacklo_epi8(even, odd), is_signed);
      __m256i right = widen_bytes(_mm_unpackhi_epi8(even, odd), is_signed);
      _mm256_storeu_si256(expanded++, _mm256_sub_epi16(left, left_zeros));
      _mm256_storeu_si256(expanded++, _mm256_sub_epi16(right, right_zeros));
    }
}

void
qs_expand_avx2(const void *panel, bool is_signed, const int16_t *zero_points, size_t n_taps,
               size_t depth, int16_t *expanded)
{
  if (is_signed)
    expand(panel, true, zero_points, n_taps, depth, (__m256i *)expanded);
  else
    expand(panel, false, zero_points, n_taps, depth, (__m256i *)expanded);
}
