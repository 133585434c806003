/* vpmaddubsw itself finds the few pairs that reach a limit of int16; the scalar code does those. */
#include "core/kernels/avx2/vector.h"

QS_ALWAYS_INLINE __m256i
magnitudes(int32_t first, int32_t second, __m256i weights)
{
  __m256i inputs = _mm256_set1_epi16((int16_t)(first | second << 8));
  return _mm256_abs_epi16(_mm256_maddubs_epi16(inputs, weights));
}

/* The magnitudes are unsigned, up to 32768. */
QS_ALWAYS_INLINE bool
reaches_limit(__m256i sums)
{
  __m256i raised = _mm256_add_epi16(sums, _mm256_set1_epi16(1));
  return !_mm256_testz_si256(raised, _mm256_set1_epi16(INT16_MIN));
}

void
qs_saturate_avx2(const QsTile *tile, const QsStoredPanel *panel, int32_t *sums)
{
  int32_t zero_point = panel->input_zero_point;
  QsPair pair;

  for (QsPairWalk walk = {0}; qs_next_pair(tile, &walk, &pair);) {
    const int8_t *w = panel->weights + pair.k * QS_AVX2_TILE_COLUMNS;
    __m128i even = load_128(w), odd = load_128(w + QS_AVX2_TILE_COLUMNS);
    __m256i weights = _mm256_setr_m128i(_mm_unpacklo_epi8(even, odd), _mm_unpackhi_epi8(even, odd));
    if (!reaches_limit(magnitudes(UINT8_MAX, UINT8_MAX, weights)))
      continue;
    for (size_t r = 0; r < tile->n_rows; r++) {
      const int16_t *x = tile->rows[r];
      if (reaches_limit(
              magnitudes(x[pair.first] + zero_point, x[pair.second] + zero_point, weights)))
        qs_saturate_pair(x, pair, panel, sums + r * QS_AVX2_TILE_COLUMNS);
    }
  }
}
