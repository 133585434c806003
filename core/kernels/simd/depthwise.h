/* Two vectors of channels of four pixels at a time. The last strip of channels overlaps the one
 * before it, and a missing pixel repeats the last. Needs the primitives zip() and unzip(). */
#pragma once

#include "core/kernels/simd/epilogue.h"
#include "core/kernels/simd/narrower.h"

enum {
  PIXELS = 4
};

QS_ALWAYS_INLINE void
filter_floats(const QsBlockProduct *block, const void *const *rows, size_t channel,
              Ints sums[PIXELS][2])
{
  for (size_t t = 0; t < block->n_taps; t++) {
    Floats w[2], x[2];
    load_strip((const float *)block->weights + t * block->depth + channel, STRIP, w);
    UNROLLED
    for (size_t r = 0; r < PIXELS; r++) {
      load_strip((const float *)rows[r] + block->taps[t] + channel, STRIP, x);
      sums[r][0] = (Ints)multiply_add(x[0], w[0], (Floats)sums[r][0]);
      sums[r][1] = (Ints)multiply_add(x[1], w[1], (Floats)sums[r][1]);
    }
  }
}

/* Two taps at once. */
QS_ALWAYS_INLINE void
filter_integers(const QsBlockProduct *block, const void *const *rows, size_t channel,
                Ints sums[PIXELS][2])
{
  for (size_t t = 0; t < block->n_taps; t += 2) {
    bool is_pair = t + 1 < block->n_taps;
    const int16_t *weights = (const int16_t *)block->weights + t * block->depth + channel;
    size_t first = block->taps[t] + channel, second = block->taps[t + is_pair] + channel;
    Ints w[2], x[2];
    zip(load(weights), is_pair ? load(weights + block->depth) : splat_int(0), w);
    UNROLLED
    for (size_t r = 0; r < PIXELS; r++) {
      zip(load((const int16_t *)rows[r] + first), load((const int16_t *)rows[r] + second), x);
      sums[r][0] = add_pairs(sums[r][0], x[0], w[0]);
      sums[r][1] = add_pairs(sums[r][1], x[1], w[1]);
    }
  }
  UNROLLED
  for (size_t r = 0; r < PIXELS; r++)
    unzip(sums[r]);
}

QS_ALWAYS_INLINE void
filter(bool is_integer, QsBlockProduct block)
{
  /* One strip of all the block's pixels stays in the first cache, where all their channels do not.
   */
  for (size_t next = 0; next < block.depth; next += STRIP) {
    size_t channel = qs_size_min(next, block.depth - STRIP);

    for (size_t first = 0; first < block.n_rows; first += PIXELS) {
      size_t n_rows = qs_size_min(PIXELS, block.n_rows - first);
      const void *rows[PIXELS];
      for (size_t r = 0; r < PIXELS; r++)
        rows[r] = block.rows[first + qs_size_min(r, n_rows - 1)];

      Ints sums[PIXELS][2] = {0}, stored[PIXELS][2];
      if (is_integer)
        filter_integers(&block, rows, channel, sums);
      else
        filter_floats(&block, rows, channel, sums);
      /* A copy, so that the sums themselves can stay in registers. */
      UNROLLED
      for (size_t r = 0; r < PIXELS; r++) {
        stored[r][0] = sums[r][0];
        stored[r][1] = sums[r][1];
      }
      finish_strip(is_integer, block.epilogue,
                   (QsSums){stored, STRIP, block.row + first, n_rows, channel}, STRIP);
    }
  }
}

static void
float_depthwise(const QsBlockProduct *block)
{
  if (block->depth < STRIP)
    narrower.products.floats.depthwise(block);
  else
    filter(false, *block);
}

static void
integer_depthwise(const QsBlockProduct *block)
{
  if (block->depth < STRIP)
    narrower.products.words.depthwise(block);
  else
    filter(true, *block);
}

static void
use_depthwise(QsKernels *kernels)
{
  kernels->products.floats.depthwise = float_depthwise;
  kernels->products.words.depthwise = integer_depthwise;
}
