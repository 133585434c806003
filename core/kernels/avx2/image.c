/* A last block that would be ragged overlaps the one before it instead. */
#include "core/kernels/avx2/vector.h"

QS_ALWAYS_INLINE void
pool_floats(bool is_max, const QsPatch *patch, size_t channel, float *y)
{
  __m256 result = splat(is_max ? -INFINITY : 0);
  for (size_t line = 0; line < patch->height; line++) {
    const float *x = (const float *)patch->first + line * patch->line_stride + channel;
    /* Summing each line apart keeps a large patch precise. */
    __m256 part = is_max ? result : splat(0);
    for (size_t pixel = 0; pixel < patch->width; pixel++) {
      __m256 v = _mm256_loadu_ps(x + pixel * patch->pixel_stride);
      part = is_max ? _mm256_max_ps(v, part) : _mm256_add_ps(part, v);
    }
    result = is_max ? part : _mm256_add_ps(result, part);
  }
  _mm256_storeu_ps(y + channel, result);
}

QS_ALWAYS_INLINE void
max_bytes(const QsPatch *patch, size_t channel, uint8_t *y)
{
  bool is_signed = patch->type == QS_NUMBER_S8;
  __m128i max = _mm_set1_epi8(is_signed ? INT8_MIN : 0);
  for (size_t line = 0; line < patch->height; line++) {
    const uint8_t *x = (const uint8_t *)patch->first + line * patch->line_stride + channel;
    for (size_t pixel = 0; pixel < patch->width; pixel++) {
      __m128i v = load_128(x + pixel * patch->pixel_stride);
      max = is_signed ? _mm_max_epi8(max, v) : _mm_max_epu8(max, v);
    }
  }
  _mm_storeu_si128((__m128i *)(y + channel), max);
}

QS_ALWAYS_INLINE void
sum_bytes(const QsPatch *patch, size_t channel, int32_t *y)
{
  __m256i sum = _mm256_setzero_si256();
  for (size_t line = 0; line < patch->height; line++) {
    const uint8_t *x = (const uint8_t *)patch->first + line * patch->line_stride + channel;
    for (size_t pixel = 0; pixel < patch->width; pixel++)
      sum = _mm256_add_epi32(
          sum, load_bytes(x + pixel * patch->pixel_stride, patch->type == QS_NUMBER_S8));
  }
  _mm256_storeu_si256((__m256i *)(y + channel), sum);
}

QS_ALWAYS_INLINE void
pool(bool is_max, QsPatch patch, void *y)
{
  size_t lanes = is_max && patch.type != QS_NUMBER_F32 ? 16 : 8;
  if (patch.n_channels < lanes) {
    (is_max ? qs_max_pool_scalar : qs_sum_pool_scalar)(&patch, y);
    return;
  }
  for (size_t next = 0; next < patch.n_channels; next += lanes) {
    size_t channel = qs_size_min(next, patch.n_channels - lanes);
    if (patch.type == QS_NUMBER_F32)
      pool_floats(is_max, &patch, channel, y);
    else if (is_max)
      max_bytes(&patch, channel, y);
    else
      sum_bytes(&patch, channel, y);
  }
}

void
qs_max_pool_avx2(const QsPatch *patch, void *y)
{
  pool(true, *patch, y);
}

void
qs_sum_pool_avx2(const QsPatch *patch, void *y)
{
  pool(false, *patch, y);
}

/* Strides are in bytes. Each half of a register transposes a 4x4 block. */
QS_ALWAYS_INLINE void
transpose_8x8_words(const char *x, size_t x_stride, char *y, size_t y_stride)
{
  UNROLLED
  for (size_t half = 0; half < 2; half++) {
    __m256i v[4];
    UNROLLED
    for (size_t r = 0; r < 4; r++)
      v[r] = _mm256_set_m128i(load_128(x + (r + 4) * x_stride + 16 * half),
                              load_128(x + r * x_stride + 16 * half));
    __m256i a = _mm256_unpacklo_epi32(v[0], v[1]), b = _mm256_unpacklo_epi32(v[2], v[3]);
    __m256i c = _mm256_unpackhi_epi32(v[0], v[1]), d = _mm256_unpackhi_epi32(v[2], v[3]);
    char *out = y + 4 * half * y_stride;
    _mm256_storeu_si256((__m256i *)out, _mm256_unpacklo_epi64(a, b));
    _mm256_storeu_si256((__m256i *)(out + y_stride), _mm256_unpackhi_epi64(a, b));
    _mm256_storeu_si256((__m256i *)(out + 2 * y_stride), _mm256_unpacklo_epi64(c, d));
    _mm256_storeu_si256((__m256i *)(out + 3 * y_stride), _mm256_unpackhi_epi64(c, d));
  }
}

/* Each perfect shuffle rotates the bits of an element's index by one; four swap row and column. */
QS_ALWAYS_INLINE void
transpose_16x16_bytes(const char *x, size_t x_stride, char *y, size_t y_stride)
{
  __m128i v[5][16];
  UNROLLED
  for (size_t r = 0; r < 16; r++)
    v[0][r] = load_128(x + r * x_stride);
  UNROLLED
  for (size_t round = 0; round < 4; round++) {
    UNROLLED
    for (size_t r = 0; r < 8; r++) {
      v[round + 1][2 * r] = _mm_unpacklo_epi8(v[round][r], v[round][r + 8]);
      v[round + 1][2 * r + 1] = _mm_unpackhi_epi8(v[round][r], v[round][r + 8]);
    }
  }
  UNROLLED
  for (size_t r = 0; r < 16; r++)
    _mm_storeu_si128((__m128i *)(y + r * y_stride), v[4][r]);
}

QS_ALWAYS_INLINE void
transpose_blocks(size_t size, size_t side, const char *x, size_t x_stride, char *y, size_t y_stride,
                 size_t n_rows, size_t n_columns)
{
  /* A band of rows fills whole cache lines of the output. */
  size_t band = 64 / size;
  for (size_t first = 0; first < n_rows; first += band)
    for (size_t next_column = 0; next_column < n_columns; next_column += side)
      for (size_t next = first; next < qs_size_min(first + band, n_rows); next += side) {
        size_t r = qs_size_min(next, n_rows - side), c = qs_size_min(next_column, n_columns - side);
        const char *from = x + (r * x_stride + c) * size;
        char *to = y + (c * y_stride + r) * size;
        if (size == 1)
          transpose_16x16_bytes(from, x_stride, to, y_stride);
        else
          transpose_8x8_words(from, x_stride * size, to, y_stride * size);
      }
}

void
qs_transpose_avx2(size_t size, const void *x, size_t x_stride, void *y, size_t y_stride,
                  size_t n_rows, size_t n_columns)
{
  size_t shorter = qs_size_min(n_rows, n_columns);
  if (size == 1 && shorter >= 16)
    transpose_blocks(1, 16, x, x_stride, y, y_stride, n_rows, n_columns);
  else if (size == 4 && shorter >= 8)
    transpose_blocks(4, 8, x, x_stride, y, y_stride, n_rows, n_columns);
  else
    qs_transpose_scalar(size, x, x_stride, y, y_stride, n_rows, n_columns);
}
