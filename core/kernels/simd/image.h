/* A last block that would be ragged overlaps the one before it instead. Needs the primitive
 * transpose_square(), and TRANSPOSE_SIDE. */
#pragma once

typedef uint8_t SixteenBytes __attribute__((vector_size(16)));

QS_ALWAYS_INLINE SixteenBytes
load_sixteen(const void *x)
{
  SixteenBytes v;
  memcpy(&v, x, sizeof v);
  return v;
}

QS_ALWAYS_INLINE void
pool_floats(bool is_max, const QsPatch *patch, size_t channel, float *y)
{
  Floats result = splat(is_max ? -INFINITY : 0);
  for (size_t line = 0; line < patch->height; line++) {
    const float *x = (const float *)patch->first + line * patch->line_stride + channel;
    /* Summing each line apart keeps a large patch precise. */
    Floats part = is_max ? result : splat(0);
    for (size_t pixel = 0; pixel < patch->width; pixel++) {
      Floats v = (Floats)load(x + pixel * patch->pixel_stride);
      part = is_max ? maximum(v, part) : part + v;
    }
    result = is_max ? part : result + part;
  }
  store(y + channel, (Ints)result);
}

QS_ALWAYS_INLINE void
max_bytes(const QsPatch *patch, size_t channel, uint8_t *y)
{
  /* With its top bit flipped, int8 has the order of uint8. */
  uint8_t flip = patch->type == QS_NUMBER_S8 ? 0x80 : 0;
  SixteenBytes max = {0};
  for (size_t line = 0; line < patch->height; line++) {
    const uint8_t *x = (const uint8_t *)patch->first + line * patch->line_stride + channel;
    for (size_t pixel = 0; pixel < patch->width; pixel++) {
      SixteenBytes v = load_sixteen(x + pixel * patch->pixel_stride) ^ flip;
      SixteenBytes is_larger = (SixteenBytes)(v > max);
      max = (is_larger & v) | (~is_larger & max);
    }
  }
  max ^= flip;
  memcpy(y + channel, &max, sizeof max);
}

QS_ALWAYS_INLINE void
sum_bytes(const QsPatch *patch, size_t channel, int32_t *y)
{
  Ints sum = {0};
  for (size_t line = 0; line < patch->height; line++) {
    const uint8_t *x = (const uint8_t *)patch->first + line * patch->line_stride + channel;
    for (size_t pixel = 0; pixel < patch->width; pixel++)
      sum = wrapping_add(sum,
                         load_bytes(x + pixel * patch->pixel_stride, patch->type == QS_NUMBER_S8));
  }
  store(y + channel, sum);
}

QS_ALWAYS_INLINE void
pool(bool is_max, QsPatch patch, void *y)
{
  size_t lanes = is_max && patch.type != QS_NUMBER_F32 ? sizeof(SixteenBytes) : LANES;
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

static void
run_max_pool(const QsPatch *patch, void *y)
{
  pool(true, *patch, y);
}

static void
run_sum_pool(const QsPatch *patch, void *y)
{
  pool(false, *patch, y);
}

/* Each perfect shuffle rotates the bits of an element's index by one; four swap row and column. */
QS_ALWAYS_INLINE void
transpose_16x16_bytes(const char *x, size_t x_stride, char *y, size_t y_stride)
{
  SixteenBytes v[5][16];
  UNROLLED
  for (size_t r = 0; r < 16; r++)
    v[0][r] = load_sixteen(x + r * x_stride);
  UNROLLED
  for (size_t round = 0; round < 4; round++) {
    UNROLLED
    for (size_t r = 0; r < 8; r++) {
      SixteenBytes a = v[round][r], b = v[round][r + 8];
      v[round + 1][2 * r] =
          __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      v[round + 1][2 * r + 1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28,
                                                        13, 29, 14, 30, 15, 31);
    }
  }
  UNROLLED
  for (size_t r = 0; r < 16; r++)
    memcpy(y + r * y_stride, &v[4][r], sizeof(SixteenBytes));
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
          transpose_square(from, x_stride * size, to, y_stride * size);
      }
}

/* The compiler makes shuffles of these two, which turn an image's three planes into pixels. */
static void
weave_bytes(const uint8_t *restrict x, size_t x_stride, uint8_t *restrict y, size_t n_pixels)
{
  for (size_t i = 0; i < n_pixels; i++)
    for (size_t plane = 0; plane < 3; plane++)
      y[3 * i + plane] = x[plane * x_stride + i];
}

static void
weave_floats(const float *restrict x, size_t x_stride, float *restrict y, size_t n_pixels)
{
  for (size_t i = 0; i < n_pixels; i++)
    for (size_t plane = 0; plane < 3; plane++)
      y[3 * i + plane] = x[plane * x_stride + i];
}

static void
run_transpose(size_t size, const void *x, size_t x_stride, void *y, size_t y_stride, size_t n_rows,
              size_t n_columns)
{
  size_t shorter = qs_size_min(n_rows, n_columns);
  if (size == 1 && shorter >= 16)
    transpose_blocks(1, 16, x, x_stride, y, y_stride, n_rows, n_columns);
  else if (size == 4 && shorter >= TRANSPOSE_SIDE)
    transpose_blocks(4, TRANSPOSE_SIDE, x, x_stride, y, y_stride, n_rows, n_columns);
  else if (size == 1 && n_rows == 3 && y_stride == 3)
    weave_bytes(x, x_stride, y, n_columns);
  else if (size == 4 && n_rows == 3 && y_stride == 3)
    weave_floats(x, x_stride, y, n_columns);
  else
    qs_transpose_scalar(size, x, x_stride, y, y_stride, n_rows, n_columns);
}

static void
use_image(QsKernels *kernels)
{
  kernels->max_pool = run_max_pool;
  kernels->sum_pool = run_sum_pool;
  kernels->transpose = run_transpose;
}
