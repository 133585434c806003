/* From sums to results, two vectors of columns at a time. */
#pragma once

enum {
  STRIP = 2 * LANES
};

QS_ALWAYS_INLINE void
load_strip(const void *x, size_t count, Floats strip[2])
{
  strip[0] = load_floats(x, count);
  strip[1] = count > LANES ? load_floats((const float *)x + LANES, count - LANES) : splat(0);
}

QS_ALWAYS_INLINE void
store_strip(void *y, Floats first, Floats second, size_t count)
{
  store_floats(y, first, count);
  if (count > LANES)
    store_floats((float *)y + LANES, second, count - LANES);
}

QS_ALWAYS_INLINE void
finish_float_strip(const QsEpilogue *epilogue, QsSums sums, size_t count)
{
  size_t stride = epilogue->stride, at = sums.row * stride + sums.column;
  const float *x = sums.sums, *residual = epilogue->residual;
  float *output = epilogue->output;
  Floats alpha = splat(epilogue->alpha), low = splat(epilogue->low), high = splat(epilogue->high);
  Floats bias[2] = {0}, y[2], added[2];

  if (epilogue->bias)
    load_strip(epilogue->bias + sums.column, count, bias);
  for (size_t n = sums.n_rows; n > 0; n--, at += stride, x += sums.stride) {
    load_strip(x, count, y);
    y[0] = multiply_add(y[0], alpha, bias[0]);
    y[1] = multiply_add(y[1], alpha, bias[1]);
    if (residual) {
      load_strip(residual + at, count, added);
      y[0] += added[0];
      y[1] += added[1];
    }
    store_strip(output + at, clamp(y[0], low, high), clamp(y[1], low, high), count);
  }
}

/* @type: of the output; QS_NUMBER_U8 stands for both signs */
QS_ALWAYS_INLINE void
finish_integer_strip(QsNumberType type, const QsEpilogue *epilogue, QsSums sums, size_t count)
{
  size_t size = qs_number_size(type), stride = epilogue->stride * size;
  const int32_t *x = sums.sums;
  char *output = (char *)epilogue->output + sums.row * stride + sums.column * size;
  Floats low = splat(epilogue->low), high = splat(epilogue->high);
  Rounding rounding = spread_rounding(&epilogue->rounding);
  Floats integer_bias[2], scale[2], bias[2], y[2];

  load_strip(epilogue->integer_bias + sums.column, count, integer_bias);
  load_strip(epilogue->scale + sums.column, count, scale);
  load_strip(epilogue->bias + sums.column, count, bias);
  for (size_t n = sums.n_rows; n > 0; n--, output += stride, x += sums.stride) {
    load_strip(x, count, y);
    UNROLLED
    for (size_t v = 0; v < 2; v++) {
      Ints sum = wrapping_add((Ints)y[v], (Ints)integer_bias[v]);
      y[v] = type == QS_NUMBER_S32 ? (Floats)sum : to_floats(sum) * scale[v] + bias[v];
      if (type == QS_NUMBER_F32)
        y[v] = clamp(y[v], low, high);
    }
    if (type != QS_NUMBER_U8) {
      store_strip(output, y[0], y[1], count);
      continue;
    }
    char bytes[STRIP];
    store_bytes(count == STRIP ? output : bytes, round_lanes(y[0], &rounding),
                round_lanes(y[1], &rounding));
    if (count == LANES)
      memcpy(output, bytes, LANES);
    else if (count < STRIP)
      memcpy(output, bytes, count);
  }
}

QS_ALWAYS_INLINE void
finish_strip(bool is_integer, const QsEpilogue *epilogue, QsSums sums, size_t count)
{
  if (!is_integer)
    finish_float_strip(epilogue, sums, count);
  else if (epilogue->type == QS_NUMBER_S32)
    finish_integer_strip(QS_NUMBER_S32, epilogue, sums, count);
  else if (epilogue->type == QS_NUMBER_F32)
    finish_integer_strip(QS_NUMBER_F32, epilogue, sums, count);
  else
    finish_integer_strip(QS_NUMBER_U8, epilogue, sums, count);
}

static __attribute__((noinline)) void
finish_ragged_strip(bool is_integer, const QsEpilogue *epilogue, const QsSums *sums)
{
  if (sums->n_columns == LANES)
    finish_strip(is_integer, epilogue, *sums, LANES);
  else
    finish_strip(is_integer, epilogue, *sums, sums->n_columns % STRIP);
}

QS_ALWAYS_INLINE void
finish(bool is_integer, const QsEpilogue *epilogue, QsSums sums)
{
  for (; sums.n_columns >= STRIP; sums.n_columns -= STRIP, sums.column += STRIP) {
    finish_strip(is_integer, epilogue, sums, STRIP);
    sums.sums = (const float *)sums.sums + STRIP;
  }
  if (sums.n_columns > 0) {
    QsSums rest = sums;
    finish_ragged_strip(is_integer, epilogue, &rest);
  }
}
