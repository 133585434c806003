/* Winograd's transforms of inputs and sums; winograd.c has the filters', and the reasoning. The
 * same formulas serve floats and integers, so they are macros. */
#pragma once

enum {
  MAX_POINTS = 6 /* along one side of a tile */
};

/* In place, on the @side + 2 vectors v[0], v[step], ... */
#define SCATTER_LINE(Type, side, v, step)                                                          \
  do {                                                                                             \
    __typeof__(Type) d[MAX_POINTS] = {0};                                                          \
    UNROLLED                                                                                       \
    for (size_t i = 0; i < (side) + 2; i++)                                                        \
      d[i] = (Type)(v)[i * (step)];                                                                \
    if ((side) == 2) {                                                                             \
      (v)[0] = (Ints)(d[0] - d[2]);                                                                \
      (v)[step] = (Ints)(d[1] + d[2]);                                                             \
      (v)[2 * (step)] = (Ints)(d[2] - d[1]);                                                       \
      (v)[3 * (step)] = (Ints)(d[3] - d[1]);                                                       \
      break;                                                                                       \
    }                                                                                              \
    __typeof__(Type) a = d[4] - 4 * d[2], b = d[3] - 4 * d[1], c = d[4] - d[2], e = d[3] - d[1];   \
    (v)[0] = (Ints)(4 * (d[0] - d[2]) + c);                                                        \
    (v)[step] = (Ints)(a + b);                                                                     \
    (v)[2 * (step)] = (Ints)(a - b);                                                               \
    (v)[3 * (step)] = (Ints)(c + (e + e));                                                         \
    (v)[4 * (step)] = (Ints)(c - (e + e));                                                         \
    (v)[5 * (step)] = (Ints)((d[5] - d[3]) - 4 * e);                                               \
  } while (0)

/* Leaves the first @side of them 2 or 24 times as large as the outputs. */
#define COLLECT_LINE(Type, side, v, step)                                                          \
  do {                                                                                             \
    __typeof__(Type) m[MAX_POINTS] = {0};                                                          \
    UNROLLED                                                                                       \
    for (size_t i = 0; i < (side) + 2; i++)                                                        \
      m[i] = (Type)(v)[i * (step)];                                                                \
    if ((side) == 2) {                                                                             \
      (v)[0] = (Ints)(m[0] + (m[1] + m[2]));                                                       \
      (v)[step] = (Ints)(m[3] + (m[1] - m[2]));                                                    \
      break;                                                                                       \
    }                                                                                              \
    __typeof__(Type) a = 4 * (m[1] + m[2]), b = 4 * (m[1] - m[2]);                                 \
    __typeof__(Type) c = m[3] + m[4], e = m[3] - m[4];                                             \
    (v)[0] = (Ints)(6 * m[0] - a + c);                                                             \
    (v)[step] = (Ints)((e + e) - b);                                                               \
    (v)[2 * (step)] = (Ints)(4 * c - a);                                                           \
    (v)[3 * (step)] = (Ints)(8 * (e + 3 * m[5]) - b);                                              \
  } while (0)

QS_ALWAYS_INLINE void
scatter_line(bool is_integer, size_t side, Ints *v, size_t step)
{
  if (is_integer)
    SCATTER_LINE(Words, side, v, step);
  else
    SCATTER_LINE(Floats, side, v, step);
}

QS_ALWAYS_INLINE void
collect_line(bool is_integer, size_t side, Ints *v, size_t step)
{
  if (is_integer)
    COLLECT_LINE(Bits, side, v, step);
  else
    COLLECT_LINE(Floats, side, v, step);
}

/* One vector of channels. Strides are in bytes. */
QS_ALWAYS_INLINE void
scatter_tile(bool is_integer, size_t side, const char *corner, size_t pixel_stride,
             size_t line_stride, char *points, size_t point_stride)
{
  Ints v[MAX_POINTS * MAX_POINTS];

  UNROLLED
  for (size_t x = 0; x < side + 2; x++, corner += pixel_stride) {
    UNROLLED
    for (size_t y = 0; y < side + 2; y++)
      v[y * MAX_POINTS + x] = load(corner + y * line_stride);
    scatter_line(is_integer, side, v + x, MAX_POINTS);
  }
  UNROLLED
  for (size_t y = 0; y < side + 2; y++) {
    scatter_line(is_integer, side, v + y * MAX_POINTS, 1);
    UNROLLED
    for (size_t x = 0; x < side + 2; x++, points += point_stride)
      store(points, v[y * MAX_POINTS + x]);
  }
}

/* The last vector of channels overlaps the one before it. */
QS_ALWAYS_INLINE void
scatter(bool is_integer, size_t side, QsTileRun run, size_t n_channels, const char *image,
        char *points)
{
  size_t size = is_integer ? sizeof(int16_t) : sizeof(float), pixel_bytes = n_channels * size;

  for (size_t tile = 0; tile < run.n_tiles; tile++)
    for (size_t next = 0; next < pixel_bytes; next += sizeof(Ints)) {
      size_t at = qs_size_min(next, pixel_bytes - sizeof(Ints));
      scatter_tile(is_integer, side, image + tile * side * pixel_bytes + at, pixel_bytes,
                   run.line_stride * size, points + tile * pixel_bytes + at,
                   run.point_stride * size);
    }
}

/* Takes away the factor 4, or 576 = 9 * 64. An odd factor has an inverse modulo 2^32. */
QS_ALWAYS_INLINE Ints
unscale(bool is_integer, size_t side, Ints sum)
{
  static const uint32_t ninth = 0x38e38e39;

  if (!is_integer)
    return (Ints)((Floats)sum * (side == 2 ? 0.25f : 1.0f / 576));
  return side == 2 ? sum >> 2 : (Ints)((Bits)sum * ninth) >> 6;
}

QS_ALWAYS_INLINE void
collect(bool is_integer, size_t side, QsTileRun run, const int32_t *points, int32_t *image)
{
  for (size_t at = 0; at < run.n_tiles * WIDTH; at += LANES) {
    const int32_t *point = points + at;
    int32_t *corner = image + at / WIDTH * side * WIDTH + at % WIDTH;
    Ints v[MAX_POINTS * MAX_POINTS];
    UNROLLED
    for (size_t y = 0; y < side + 2; y++) {
      UNROLLED
      for (size_t x = 0; x < side + 2; x++, point += run.point_stride)
        v[y * MAX_POINTS + x] = load(point);
      collect_line(is_integer, side, v + y * MAX_POINTS, 1);
    }
    UNROLLED
    for (size_t x = 0; x < side; x++) {
      collect_line(is_integer, side, v + x, MAX_POINTS);
      UNROLLED
      for (size_t y = 0; y < side; y++)
        store(corner + y * run.line_stride + x * WIDTH,
              unscale(is_integer, side, v[y * MAX_POINTS + x]));
    }
  }
}

static void
scatter_floats(const QsTileRun *run, size_t n_channels, const void *image, void *points)
{
  if (run->side == 2)
    scatter(false, 2, *run, n_channels, image, points);
  else
    scatter(false, 4, *run, n_channels, image, points);
}

static void
scatter_words(const QsTileRun *run, size_t n_channels, const void *image, void *points)
{
  if (run->side == 2)
    scatter(true, 2, *run, n_channels, image, points);
  else
    scatter(true, 4, *run, n_channels, image, points);
}

static void
collect_floats(const QsTileRun *run, const void *points, void *image)
{
  if (run->side == 2)
    collect(false, 2, *run, points, image);
  else
    collect(false, 4, *run, points, image);
}

static void
collect_integers(const QsTileRun *run, const void *points, void *image)
{
  if (run->side == 2)
    collect(true, 2, *run, points, image);
  else
    collect(true, 4, *run, points, image);
}

static void
use_winograd(QsKernels *kernels)
{
  kernels->products.floats.scatter = scatter_floats;
  kernels->products.floats.collect = collect_floats;
  kernels->products.words.scatter = scatter_words;
  kernels->products.words.collect = collect_integers;
}
