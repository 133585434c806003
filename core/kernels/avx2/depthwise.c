/* Sixteen channels of four pixels at a time. The last block of channels overlaps the one before
 * it, and a missing pixel repeats the last. */
#include "core/kernels/avx2/vector.h"

enum {
  ROWS = QS_DEPTHWISE_ROWS,
  WIDTH = 16
};

QS_ALWAYS_INLINE void
filter_floats(const QsTile *tile, const void *const *rows, size_t channel, float *result)
{
  __m256 sums[ROWS][2] = {0};
  for (size_t t = 0; t < tile->n_taps; t++) {
    const float *w = (const float *)tile->weights + t * tile->depth + channel;
    __m256 left = _mm256_loadu_ps(w), right = _mm256_loadu_ps(w + 8);
    UNROLLED
    for (size_t r = 0; r < ROWS; r++) {
      const float *x = (const float *)rows[r] + tile->taps[t] + channel;
      sums[r][0] = _mm256_fmadd_ps(_mm256_loadu_ps(x), left, sums[r][0]);
      sums[r][1] = _mm256_fmadd_ps(_mm256_loadu_ps(x + 8), right, sums[r][1]);
    }
  }
  UNROLLED
  for (size_t r = 0; r < ROWS; r++)
    if (r < tile->n_rows) {
      _mm256_storeu_ps(result + r * tile->depth + channel, sums[r][0]);
      _mm256_storeu_ps(result + r * tile->depth + channel + 8, sums[r][1]);
    }
}

/* Two taps at once, interleaved for vpmaddwd. */
QS_ALWAYS_INLINE void
filter_integers(const QsTile *tile, const void *const *rows, size_t channel, int32_t *result)
{
  __m256i sums[ROWS][2] = {0};
  for (size_t t = 0; t < tile->n_taps; t += 2) {
    bool is_pair = t + 1 < tile->n_taps;
    const int16_t *w = (const int16_t *)tile->weights + t * tile->depth + channel;
    __m256i w0 = load_256(w), w1 = is_pair ? load_256(w + tile->depth) : _mm256_setzero_si256();
    __m256i low = _mm256_unpacklo_epi16(w0, w1), high = _mm256_unpackhi_epi16(w0, w1);
    size_t first = tile->taps[t] + channel, second = tile->taps[t + is_pair] + channel;
    UNROLLED
    for (size_t r = 0; r < ROWS; r++) {
      __m256i x0 = load_256((const int16_t *)rows[r] + first);
      __m256i x1 = load_256((const int16_t *)rows[r] + second);
      sums[r][0] =
          _mm256_add_epi32(sums[r][0], _mm256_madd_epi16(_mm256_unpacklo_epi16(x0, x1), low));
      sums[r][1] =
          _mm256_add_epi32(sums[r][1], _mm256_madd_epi16(_mm256_unpackhi_epi16(x0, x1), high));
    }
  }
  UNROLLED
  for (size_t r = 0; r < ROWS; r++)
    if (r < tile->n_rows) {
      __m256i *y = (__m256i *)(result + r * tile->depth + channel);
      _mm256_storeu_si256(y, _mm256_permute2x128_si256(sums[r][0], sums[r][1], 0x20));
      _mm256_storeu_si256(y + 1, _mm256_permute2x128_si256(sums[r][0], sums[r][1], 0x31));
    }
}

QS_ALWAYS_INLINE void
filter(bool is_integer, QsTile tile, void *sums)
{
  const void *rows[ROWS];
  for (size_t r = 0; r < ROWS; r++)
    rows[r] = tile.rows[qs_size_min(r, tile.n_rows - 1)];
  for (size_t next = 0; next < tile.depth; next += WIDTH) {
    size_t channel = qs_size_min(next, tile.depth - WIDTH);
    if (is_integer)
      filter_integers(&tile, rows, channel, sums);
    else
      filter_floats(&tile, rows, channel, sums);
  }
}

void
qs_float_depthwise_avx2(const QsTile *tile, void *sums)
{
  if (tile->depth < WIDTH)
    qs_float_depthwise_scalar(tile, sums);
  else
    filter(false, *tile, sums);
}

void
qs_integer_depthwise_avx2(const QsTile *tile, void *sums)
{
  if (tile->depth < WIDTH)
    qs_integer_depthwise_scalar(tile, sums);
  else
    filter(true, *tile, sums);
}
