/* For CPUs whose fastest product of bytes adds in int16; see excess.c. Needs GROUP_TILE_ROWS, and
 * the primitive clamped_pairs(), which gives those sums. */
#pragma once

#include "core/kernels/simd/tile.h"

QS_ALWAYS_INLINE Ints
add_groups(Ints sum, const Ints x[2], Ints first, Ints second)
{
  return add_pairs(sum, (Ints)(clamped_pairs(x[0], first) + clamped_pairs(x[1], second)),
                   splat_int(0x10001));
}

static void
multiply_grouped_bytes(const QsBlockProduct *block)
{
  multiply_block((Tile){add_clamped_quads, GROUP_TILE_ROWS, 1, .double_step = add_groups}, block);
}

/* Here the lanes are rows, and a column's weights are repeated. */
static void
multiply_excess(const QsExcess *excess, size_t count, const void *inputs, size_t n_rows,
                const int32_t *start, int32_t *sums)
{
  for (size_t c = 0; c < WIDTH; c++) {
    Ints first = splat_int(start[c]);
    for (size_t r = 0; r < n_rows; r += QS_EXCESS_ROWS) {
      UNROLLED
      for (size_t i = 0; i < QS_EXCESS_ROWS; i += LANES)
        store(sums + c * n_rows + r + i, first);
    }
  }
  for (const QsExcess *end = excess + count; excess < end; excess++) {
    const int32_t *x = (const int32_t *)inputs + excess->quad * n_rows;
    int32_t *y = sums + excess->column * n_rows;
    Ints w = load_repeated(excess->weights);
    for (size_t r = 0; r < n_rows; r += QS_EXCESS_ROWS) {
      UNROLLED
      for (size_t i = 0; i < QS_EXCESS_ROWS; i += LANES)
        store(y + r + i, add_clamped_quads(load(y + r + i), load(x + r + i), w));
    }
  }
}

static void
use_excess(QsKernels *kernels)
{
  kernels->products.grouped_bytes = (QsMultiplier){multiply_grouped_bytes, GROUP_TILE_ROWS};
  kernels->products.multiply_excess = multiply_excess;
}
