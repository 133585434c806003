/* Integer sums are kept unsigned, so that they wrap as vector registers do. */
#include "core/kernels/scalar/scalar.h"

#include <string.h>

enum {
  WIDTH = QS_SCALAR_TILE_COLUMNS
};

void
qs_float_tile_scalar(const QsTile *tile, void *sums)
{
  for (size_t r = 0; r < tile->n_rows; r++) {
    const float *w = tile->weights;
    float row[WIDTH] = {0};
    for (size_t t = 0; t < tile->n_taps; t++) {
      const float *x = (const float *)tile->rows[r] + tile->taps[t];
      for (size_t k = 0; k < tile->depth; k++, w += WIDTH)
        for (size_t c = 0; c < WIDTH; c++)
          row[c] += x[k] * w[c];
    }
    memcpy((float *)sums + r * WIDTH, row, sizeof row);
  }
}

void
qs_expand_scalar(const void *panel, bool is_signed, const int16_t *zero_points, size_t n_taps,
                 size_t depth, int16_t *expanded)
{
  for (size_t k = 0; k < n_taps * depth; k++)
    for (size_t c = 0; c < WIDTH; c++)
      expanded[k * WIDTH + c] = qs_load_byte(panel, is_signed, k * WIDTH + c) - zero_points[c];
}

void
qs_integer_tile_scalar(const QsTile *tile, void *sums)
{
  for (size_t r = 0; r < tile->n_rows; r++) {
    const int16_t *w = tile->weights;
    uint32_t row[WIDTH] = {0};
    for (size_t t = 0; t < tile->n_taps; t++) {
      const int16_t *x = (const int16_t *)tile->rows[r] + tile->taps[t];
      for (size_t k = 0; k < tile->depth; k++, w += WIDTH)
        for (size_t c = 0; c < WIDTH; c++)
          row[c] += (uint32_t)(x[k] * w[c]);
    }
    memcpy((uint32_t *)sums + r * WIDTH, row, sizeof row);
  }
}

void
qs_float_depthwise_scalar(const QsTile *tile, void *sums)
{
  size_t depth = tile->depth;
  memset(sums, 0, tile->n_rows * depth * sizeof(float));
  for (size_t r = 0; r < tile->n_rows; r++)
    for (size_t t = 0; t < tile->n_taps; t++) {
      const float *x = (const float *)tile->rows[r] + tile->taps[t];
      const float *w = (const float *)tile->weights + t * depth;
      for (size_t c = 0; c < depth; c++)
        ((float *)sums)[r * depth + c] += x[c] * w[c];
    }
}

void
qs_integer_depthwise_scalar(const QsTile *tile, void *sums)
{
  size_t depth = tile->depth;
  memset(sums, 0, tile->n_rows * depth * sizeof(uint32_t));
  for (size_t r = 0; r < tile->n_rows; r++)
    for (size_t t = 0; t < tile->n_taps; t++) {
      const int16_t *x = (const int16_t *)tile->rows[r] + tile->taps[t];
      const int16_t *w = (const int16_t *)tile->weights + t * depth;
      for (size_t c = 0; c < depth; c++)
        ((uint32_t *)sums)[r * depth + c] += (uint32_t)(x[c] * w[c]);
    }
}

void
qs_float_finish_scalar(const QsEpilogue *epilogue, const QsSums *sums)
{
  for (size_t r = 0; r < sums->n_rows; r++)
    for (size_t c = 0; c < sums->n_columns; c++) {
      size_t column = sums->column + c, at = (sums->row + r) * epilogue->stride + column;
      float y = ((const float *)sums->sums)[r * sums->stride + c] * epilogue->alpha;
      if (epilogue->bias)
        y += epilogue->bias[column];
      if (epilogue->residual)
        y += epilogue->residual[at];
      ((float *)epilogue->output)[at] = qs_clamp(y, epilogue->low, epilogue->high);
    }
}

void
qs_integer_finish_scalar(const QsEpilogue *epilogue, const QsSums *sums)
{
  for (size_t r = 0; r < sums->n_rows; r++)
    for (size_t c = 0; c < sums->n_columns; c++) {
      size_t column = sums->column + c, at = (sums->row + r) * epilogue->stride + column;
      int32_t sum = (int32_t)(((const uint32_t *)sums->sums)[r * sums->stride + c] +
                              (uint32_t)epilogue->integer_bias[column]);
      float y = (float)sum * epilogue->scale[column] + epilogue->bias[column];
      if (epilogue->type == QS_NUMBER_S32)
        ((int32_t *)epilogue->output)[at] = sum;
      else if (epilogue->type == QS_NUMBER_F32)
        ((float *)epilogue->output)[at] = qs_clamp(y, epilogue->low, epilogue->high);
      else
        ((uint8_t *)epilogue->output)[at] = (uint8_t)qs_round(y, epilogue->rounding);
    }
}
