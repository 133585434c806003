#include "core/kernels/avx2/vector.h"

QS_ALWAYS_INLINE void
finish_floats(const QsEpilogue *epilogue, const QsSums *sums, size_t first, size_t count)
{
  size_t column = sums->column + first, stride = epilogue->stride, sums_stride = sums->stride;
  size_t at = sums->row * stride + column;
  const float *x = (const float *)sums->sums + first, *residual = epilogue->residual;
  float *output = epilogue->output;
  __m256 alpha = splat(epilogue->alpha), low = splat(epilogue->low), high = splat(epilogue->high);
  __m256 bias = epilogue->bias ? load_floats(epilogue->bias + column, count) : splat(0);

  for (size_t n = sums->n_rows; n > 0; n--, at += stride, x += sums_stride) {
    __m256 y = load_floats(x, count) * alpha + bias;
    if (residual)
      y += load_floats(residual + at, count);
    store_floats(output + at, clamp(y, low, high), count);
  }
}

void
qs_float_finish_avx2(const QsEpilogue *epilogue, const QsSums *sums)
{
  size_t first = 0;
  for (; first + 8 <= sums->n_columns; first += 8)
    finish_floats(epilogue, sums, first, 8);
  if (first < sums->n_columns)
    finish_floats(epilogue, sums, first, sums->n_columns - first);
}

/* The parameters of up to eight columns. */
typedef struct {
  __m256i integer_bias;
  __m256 scale, bias;
} Columns;

QS_ALWAYS_INLINE __m256i
load_integers(const int32_t *x, size_t count)
{
  return count >= 8 ? load_256(x) : _mm256_maskload_epi32(x, first_lanes(count));
}

QS_ALWAYS_INLINE Columns
load_columns(const QsEpilogue *epilogue, size_t column, size_t count)
{
  return (Columns){load_integers(epilogue->integer_bias + column, count),
                   load_floats(epilogue->scale + column, count),
                   load_floats(epilogue->bias + column, count)};
}

QS_ALWAYS_INLINE __m256
rescale(const Columns *columns, __m256i sum)
{
  return _mm256_cvtepi32_ps(_mm256_add_epi32(sum, columns->integer_bias)) * columns->scale +
         columns->bias;
}

QS_ALWAYS_INLINE void
finish_16_bytes(const QsEpilogue *epilogue, const QsSums *sums, size_t first)
{
  size_t column = sums->column + first, stride = epilogue->stride, sums_stride = sums->stride;
  const int32_t *x = (const int32_t *)sums->sums + first;
  uint8_t *y = (uint8_t *)epilogue->output + column;
  Columns left = load_columns(epilogue, column, 8), right = load_columns(epilogue, column + 8, 8);
  Rounding rounding = spread_rounding(&epilogue->rounding);

  for (size_t r = sums->row, end = r + sums->n_rows; r < end; r++, x += sums_stride)
    _mm_storeu_si128((__m128i *)(y + r * stride),
                     narrow_to_bytes(round_lanes(rescale(&left, load_256(x)), &rounding),
                                     round_lanes(rescale(&right, load_256(x + 8)), &rounding)));
}

QS_ALWAYS_INLINE void
finish_integers(const QsEpilogue *epilogue, const QsSums *sums, size_t first, size_t count)
{
  QsEpilogue e = *epilogue;
  size_t column = sums->column + first, at = sums->row * e.stride + column;
  const int32_t *x = (const int32_t *)sums->sums + first;
  Columns columns = load_columns(&e, column, count);
  Rounding rounding = spread_rounding(&e.rounding);

  for (size_t n = sums->n_rows; n > 0; n--, at += e.stride, x += sums->stride) {
    __m256i sum = load_integers(x, count);
    if (e.type == QS_NUMBER_S32) {
      sum = _mm256_add_epi32(sum, columns.integer_bias);
      store_floats((float *)e.output + at, _mm256_castsi256_ps(sum), count);
    } else if (e.type == QS_NUMBER_F32) {
      __m256 y = clamp(rescale(&columns, sum), splat(e.low), splat(e.high));
      store_floats((float *)e.output + at, y, count);
    } else {
      __m256i y = round_lanes(rescale(&columns, sum), &rounding);
      __m128i bytes = narrow_to_bytes(y, y);
      memcpy((uint8_t *)e.output + at, &bytes, count);
    }
  }
}

void
qs_integer_finish_avx2(const QsEpilogue *epilogue, const QsSums *sums)
{
  size_t first = 0;
  if (qs_number_size(epilogue->type) == 1)
    for (; first + 16 <= sums->n_columns; first += 16)
      finish_16_bytes(epilogue, sums, first);
  for (; first + 8 <= sums->n_columns; first += 8)
    finish_integers(epilogue, sums, first, 8);
  if (first < sums->n_columns)
    finish_integers(epilogue, sums, first, sums->n_columns - first);
}
