/* Products with weights of 2, 4 or 8 bits, which become floats in a register. */
#pragma once

#include "core/kernels/simd/vector.h"

/* One vector of columns. A lone row has several sums, so that additions need not wait. */
QS_ALWAYS_INLINE void
multiply_nbits_lanes(const QsNbitsTile *tile, size_t bits, size_t n_rows, size_t column,
                     float *result)
{
  const size_t n_chains = n_rows == 1 ? 4 : 1;
  const float *x = tile->x, *parameters = tile->parameters + column;
  const uint32_t *words = tile->words + column;
  Floats sums[QS_NBITS_ROWS] = {0};

  for (size_t block = 0; block < tile->n_blocks; block++, parameters += 2 * QS_NBITS_COLUMNS) {
    Floats scale = (Floats)load(parameters), zero = (Floats)load(parameters + QS_NBITS_COLUMNS);
    for (size_t i = 0; i < tile->block_words; i++, words += QS_NBITS_COLUMNS) {
      Bits word = (Bits)load(words);
      /* Unrolled, this would spill the sums. */
#pragma GCC unroll 1
      for (size_t k = 0; k < 32 / bits; k += n_chains) {
        UNROLLED
        for (size_t chain = 0; chain < n_chains; chain++, word >>= bits, x += n_rows) {
          Floats weight = (to_floats((Ints)(word & ((1u << bits) - 1))) - zero) * scale;
          UNROLLED
          for (size_t row = 0; row < n_rows; row++)
            sums[row + chain] = multiply_add(splat(x[row]), weight, sums[row + chain]);
        }
      }
    }
  }
  if (n_chains > 1)
    sums[0] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  UNROLLED
  for (size_t row = 0; row < n_rows; row++)
    store(result + row * QS_NBITS_COLUMNS + column, (Ints)sums[row]);
}

QS_ALWAYS_INLINE void
multiply_nbits_rows(const QsNbitsTile *tile, size_t bits, float *sums)
{
  for (size_t column = 0; column < QS_NBITS_COLUMNS; column += LANES)
    if (tile->n_rows == 1)
      multiply_nbits_lanes(tile, bits, 1, column, sums);
    else if (tile->n_rows == QS_NBITS_FEW_ROWS)
      multiply_nbits_lanes(tile, bits, QS_NBITS_FEW_ROWS, column, sums);
    else
      multiply_nbits_lanes(tile, bits, QS_NBITS_ROWS, column, sums);
}

static void
multiply_nbits(const QsNbitsTile *tile, float *sums)
{
  if (tile->bits == 2)
    multiply_nbits_rows(tile, 2, sums);
  else if (tile->bits == 4)
    multiply_nbits_rows(tile, 4, sums);
  else
    multiply_nbits_rows(tile, 8, sums);
}

static void
use_nbits(QsKernels *kernels)
{
  kernels->multiply_nbits = multiply_nbits;
}
