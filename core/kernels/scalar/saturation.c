#include "core/kernels/scalar/scalar.h"

void
qs_saturate_scalar(const QsTile *tile, const QsStoredPanel *panel, int32_t *sums)
{
  QsPair pair;

  for (QsPairWalk walk = {0}; qs_next_pair(tile, &walk, &pair);)
    for (size_t r = 0; r < tile->n_rows; r++)
      qs_saturate_pair(tile->rows[r], pair, panel, sums + r * panel->width);
}

void
qs_saturate_swapped(const QsTile *tile, const QsStoredPanel *panel, size_t n_pixels, int32_t *sums)
{
  const uint8_t *weights = (const uint8_t *)panel->weights;
  size_t depth = tile->n_taps * tile->depth, n_channels = depth / n_pixels;

  for (size_t i = 0; i + 1 < depth; i += 2) {
    size_t offsets[2];
    const uint8_t *w[2];
    for (size_t j = 0; j < 2; j++) {
      size_t k = (i + j) % n_pixels * n_channels + (i + j) / n_pixels;
      offsets[j] = tile->taps[k / tile->depth] + k % tile->depth;
      w[j] = weights + k * panel->width;
    }
    for (size_t r = 0; r < tile->n_rows; r++) {
      const int16_t *x = tile->rows[r];
      int32_t first = x[offsets[0]] + panel->input_zero_point;
      int32_t second = x[offsets[1]] + panel->input_zero_point;
      for (size_t c = 0; c < panel->width; c++)
        qs_lose_excess(first * w[0][c] + second * w[1][c], &sums[r * panel->width + c]);
    }
  }
}
