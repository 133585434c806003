/* These are exact, so the scalar kernels can do the last few elements. */
#include "core/kernels/avx2/vector.h"

static QsQuantization
skip(const QsQuantization *how, size_t count)
{
  QsQuantization rest = *how;
  rest.scale += count * how->step;
  rest.zero_point += count * how->step;
  return rest;
}

QS_ALWAYS_INLINE __m256i
quantize_lanes(const QsQuantization *how, size_t step, const float *x, size_t i, __m256 scale,
               Rounding rounding)
{
  if (step) {
    scale = _mm256_loadu_ps(how->scale + i);
    rounding.zero_point = load_256(how->zero_point + i);
    __m256 zero = _mm256_cvtepi32_ps(rounding.zero_point);
    rounding.low = splat((float)how->low) - zero;
    rounding.high = splat((float)how->high) - zero;
  }
  return round_lanes(_mm256_loadu_ps(x + i) / scale, &rounding);
}

QS_ALWAYS_INLINE void
quantize_vectors(QsQuantization how, size_t step, const float *x, void *y, size_t count)
{
  __m256 scale = splat(*how.scale);
  Rounding rounding = spread_rounding(&(QsRounding){*how.zero_point, how.low, how.high});

  for (size_t i = 0; i < count; i += 16) {
    __m256i first = quantize_lanes(&how, step, x, i, scale, rounding);
    __m256i second = quantize_lanes(&how, step, x, i + 8, scale, rounding);
    if (qs_number_size(how.type) == 1) {
      _mm_storeu_si128((__m128i *)((uint8_t *)y + i), narrow_to_bytes(first, second));
    } else {
      __m256i words = how.type == QS_NUMBER_S16 ? _mm256_packs_epi32(first, second)
                                                : _mm256_packus_epi32(first, second);
      _mm256_storeu_si256((__m256i *)((uint16_t *)y + i), _mm256_permute4x64_epi64(words, 0xd8));
    }
  }
}

void
qs_quantize_avx2(const QsQuantization *how, const float *x, void *y, size_t count)
{
  size_t done = count / 16 * 16;
  if (done && how->step)
    quantize_vectors(*how, 1, x, y, done);
  else if (done)
    quantize_vectors(*how, 0, x, y, done);
  QsQuantization rest = skip(how, done);
  qs_quantize_scalar(&rest, x + done, (char *)y + done * qs_number_size(how->type), count - done);
}

QS_ALWAYS_INLINE __m256i
load_typed(QsNumberType type, const void *x)
{
  switch (type) {
  case QS_NUMBER_U16:
    return _mm256_cvtepu16_epi32(load_128(x));
  case QS_NUMBER_S16:
    return _mm256_cvtepi16_epi32(load_128(x));
  case QS_NUMBER_S32:
    return load_256(x);
  default:
    return load_bytes(x, type == QS_NUMBER_S8);
  }
}

QS_ALWAYS_INLINE void
dequantize_vectors(QsNumberType type, QsQuantization how, const char *x, float *y, size_t count)
{
  if (count == 0)
    return;
  __m256 scale = splat(*how.scale);
  __m256i zero_point = _mm256_set1_epi32(*how.zero_point);
  for (size_t i = 0; i < count; i += 8) {
    if (how.step) {
      scale = _mm256_loadu_ps(how.scale + i);
      zero_point = load_256(how.zero_point + i);
    }
    __m256i q = _mm256_sub_epi32(load_typed(type, x + i * qs_number_size(type)), zero_point);
    _mm256_storeu_ps(y + i, _mm256_cvtepi32_ps(q) * scale);
  }
}

void
qs_dequantize_avx2(const QsQuantization *how, const void *x, float *y, size_t count)
{
  size_t done = count / 8 * 8;
  if (how->type == QS_NUMBER_U8)
    dequantize_vectors(QS_NUMBER_U8, *how, x, y, done);
  else if (how->type == QS_NUMBER_S8)
    dequantize_vectors(QS_NUMBER_S8, *how, x, y, done);
  else
    dequantize_vectors(how->type, *how, x, y, done);
  QsQuantization rest = skip(how, done);
  qs_dequantize_scalar(&rest, (const char *)x + done * qs_number_size(how->type), y + done,
                       count - done);
}

void
qs_from_half_avx2(const uint16_t *x, float *y, size_t count)
{
  size_t i = 0;
  for (; i + 8 <= count; i += 8)
    _mm256_storeu_ps(y + i, _mm256_cvtph_ps(load_128(x + i)));
  qs_from_half_scalar(x + i, y + i, count - i);
}

void
qs_to_half_avx2(const float *x, uint16_t *y, size_t count)
{
  size_t i = 0;
  for (; i + 8 <= count; i += 8)
    _mm_storeu_si128((__m128i *)(y + i),
                     _mm256_cvtps_ph(_mm256_loadu_ps(x + i), _MM_FROUND_TO_NEAREST_INT));
  qs_to_half_scalar(x + i, y + i, count - i);
}

QS_ALWAYS_INLINE __m256
load_term(const QsTerm *term, size_t index)
{
  __m256i q = term->step ? load_bytes((const uint8_t *)term->data + index, term->is_signed)
                         : _mm256_set1_epi32(qs_load_byte(term->data, term->is_signed, 0));
  return _mm256_cvtepi32_ps(_mm256_sub_epi32(q, _mm256_set1_epi32(term->zero_point)));
}

/* The product of two 9-bit integers is exact as a float. */
QS_ALWAYS_INLINE __m256
combine_lanes(bool multiply, const QsTerm *a, const QsTerm *b, size_t index)
{
  __m256 left = load_term(a, index), right = load_term(b, index);
  return multiply ? left * right * splat(a->scale)
                  : left * splat(a->scale) + right * splat(b->scale);
}

QS_ALWAYS_INLINE void
combine(bool multiply, QsTerm a, QsTerm b, const QsRounding *rounding, uint8_t *y, size_t count)
{
  Rounding lanes = spread_rounding(rounding);
  size_t i = 0;
  for (; i + 16 <= count; i += 16)
    _mm_storeu_si128((__m128i *)(y + i),
                     narrow_to_bytes(round_lanes(combine_lanes(multiply, &a, &b, i), &lanes),
                                     round_lanes(combine_lanes(multiply, &a, &b, i + 8), &lanes)));
  QsTerm rest[] = {a, b};
  for (size_t k = 0; k < 2; k++)
    rest[k].data = (const uint8_t *)rest[k].data + i * rest[k].step;
  (multiply ? qs_integer_mul_scalar : qs_integer_add_scalar)(&rest[0], &rest[1], rounding, y + i,
                                                             count - i);
}

void
qs_integer_add_avx2(const QsTerm *a, const QsTerm *b, const QsRounding *rounding, void *y,
                    size_t count)
{
  combine(false, *a, *b, rounding, y, count);
}

void
qs_integer_mul_avx2(const QsTerm *a, const QsTerm *b, const QsRounding *rounding, void *y,
                    size_t count)
{
  combine(true, *a, *b, rounding, y, count);
}

void
qs_widen_avx2(const void *x, bool is_signed, int32_t zero_point, int16_t *y, size_t count)
{
  const uint8_t *bytes = x;
  __m256i zero = _mm256_set1_epi16((int16_t)zero_point);
  size_t i = 0;
  for (; i + 16 <= count; i += 16)
    _mm256_storeu_si256((__m256i *)(y + i),
                        _mm256_sub_epi16(widen_bytes(load_128(bytes + i), is_signed), zero));
  qs_widen_scalar(bytes + i, is_signed, zero_point, y + i, count - i);
}
