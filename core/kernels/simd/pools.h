/* A last vector of channels that would be ragged overlaps the one before it instead. */
#pragma once

#include "core/kernels/simd/narrower.h"

enum {
  FEWEST_BYTES = 16 /* that make a vector in any set */
};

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

/* The compiler makes one vector of each loop over the @lanes. */
QS_ALWAYS_INLINE void
max_bytes(size_t lanes, const QsPatch *patch, size_t channel, uint8_t *y)
{
  /* With its top bit flipped, int8 has the order of uint8. */
  uint8_t flip = patch->type == QS_NUMBER_S8 ? 0x80 : 0, max[sizeof(Bytes)] = {0};
  for (size_t line = 0; line < patch->height; line++) {
    const uint8_t *x = (const uint8_t *)patch->first + line * patch->line_stride + channel;
    for (size_t pixel = 0; pixel < patch->width; pixel++, x += patch->pixel_stride) {
      NOT_UNROLLED
      for (size_t i = 0; i < lanes; i++) {
        uint8_t number = x[i] ^ flip;
        max[i] = number > max[i] ? number : max[i];
      }
    }
  }
  for (size_t i = 0; i < lanes; i++)
    y[channel + i] = max[i] ^ flip;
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
  size_t lanes = LANES;
  if (is_max && patch.type != QS_NUMBER_F32)
    lanes = patch.n_channels < sizeof(Bytes) ? FEWEST_BYTES : sizeof(Bytes);
  if (patch.n_channels < lanes) {
    (is_max ? narrower.max_pool : narrower.sum_pool)(&patch, y);
    return;
  }
  for (size_t next = 0; next < patch.n_channels; next += lanes) {
    size_t channel = qs_size_min(next, patch.n_channels - lanes);
    if (patch.type == QS_NUMBER_F32)
      pool_floats(is_max, &patch, channel, y);
    else if (!is_max)
      sum_bytes(&patch, channel, y);
    else if (lanes == sizeof(Bytes))
      max_bytes(sizeof(Bytes), &patch, channel, y);
    else
      max_bytes(FEWEST_BYTES, &patch, channel, y);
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

static void
use_pools(QsKernels *kernels)
{
  kernels->max_pool = run_max_pool;
  kernels->sum_pool = run_sum_pool;
}
