#include "core/kernels/scalar/scalar.h"

void
qs_multiply_nbits_scalar(const QsNbitsTile *tile, float *sums)
{
  size_t per_word = 32 / tile->bits, block_size = tile->block_words * per_word;

  for (size_t i = 0; i < tile->n_rows * QS_NBITS_COLUMNS; i++)
    sums[i] = 0;
  for (size_t k = 0; k < tile->n_blocks * block_size; k++) {
    const uint32_t *words = tile->words + k / per_word * QS_NBITS_COLUMNS;
    const float *scales = tile->parameters + k / block_size * 2 * QS_NBITS_COLUMNS;
    for (size_t column = 0; column < QS_NBITS_COLUMNS; column++) {
      uint32_t number = words[column] >> (k % per_word * tile->bits) & ((1u << tile->bits) - 1);
      float weight = ((float)number - scales[QS_NBITS_COLUMNS + column]) * scales[column];
      for (size_t row = 0; row < tile->n_rows; row++)
        sums[row * QS_NBITS_COLUMNS + column] += tile->x[k * tile->n_rows + row] * weight;
    }
  }
}
