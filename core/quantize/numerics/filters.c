#include "core/quantize/numerics/filters.h"

#include <math.h>

/* Loops of this fixed length are vectorised. */
#define LANES 8

int
qs_input_channel_axis(const QsNode *node)
{
  const QsValue *weights = qs_node_input(node, 1);

  if (qs_node_is(node, "Conv"))
    return 1;
  if ((qs_node_is(node, "Gemm") || qs_node_is(node, "MatMul")) && weights &&
      weights->type.shape.rank == 2 && !qs_node_get_int(node, "transA", 0))
    return -1;
  return QS_NO_CHANNELS;
}

gboolean
qs_filters_init(QsFilters *filters, const QsNode *layer)
{
  const QsShape *shape = &qs_node_input(layer, 1)->type.shape;
  gboolean convolves = qs_node_has_flag(layer, QS_OP_CONVOLVES);

  if (qs_shape_count(shape) <= 0 || shape->rank < (convolves ? 3 : 1))
    return FALSE;

  gsize size = (gsize)qs_shape_count(shape), first = (gsize)shape->dims[0];
  gsize second = shape->rank > 1 ? (gsize)shape->dims[1] : 1, rest = size / first / second;
  gint64 n_groups = qs_node_get_int(layer, "group", 1);
  if (qs_node_is(layer, "ConvTranspose")) {
    *filters = (QsFilters){second, rest, first, 1, rest, 1, second * rest, TRUE};
  } else if (convolves || qs_node_get_int(layer, "transB", 0)) {
    if (n_groups < 1 || first % (gsize)n_groups)
      return FALSE;
    *filters = (QsFilters){first, rest, second, (gsize)n_groups, second * rest, 1, rest, convolves};
  } else {
    gsize n_columns = shape->rank > 1 ? (gsize)shape->dims[shape->rank - 1] : 1;
    gsize n_rows = (gsize)shape->dims[MAX(shape->rank - 2, 0)], matrix = n_rows * n_columns;
    *filters = (QsFilters){n_columns, size / matrix, n_rows, 1, 1, matrix, n_columns};
  }
  return TRUE;
}

static inline __attribute__((always_inline)) void
copy_element(void *weights, gsize stored, void *block, gsize index, gboolean reads)
{
  if (reads)
    ((float *)block)[index] = ((const float *)weights)[stored];
  else
    ((gint8 *)weights)[stored] = ((const gint8 *)block)[index];
}

/* Goes through the weights in their own order, more or less. */
static inline __attribute__((always_inline)) gsize
copy_block(QsFilters f, void *weights, gsize first, void *block, gboolean reads)
{
  gsize count = MIN(QS_FILTER_BLOCK, f.count - first), length = qs_filters_length(&f);

  for (gsize tap = 0; f.filter_stride == 1 && tap < f.n_taps; tap++)
    for (gsize i = 0; i < f.depth; i++)
      for (gsize n = 0; n < count; n++)
        copy_element(weights, first + n + tap * f.tap_stride + i * f.depth_stride, block,
                     n * length + tap * f.depth + i, reads);
  for (gsize n = 0; f.filter_stride != 1 && n < count; n++)
    for (gsize tap = 0; tap < f.n_taps; tap++)
      for (gsize i = 0; i < f.depth; i++)
        copy_element(weights,
                     (first + n) * f.filter_stride + tap * f.tap_stride + i * f.depth_stride, block,
                     n * length + tap * f.depth + i, reads);
  return count;
}

gsize
qs_filters_read(const QsFilters *filters, const float *weights, gsize first, float *block)
{
  return copy_block(*filters, (float *)weights, first, block, TRUE);
}

gsize
qs_filters_write(const QsFilters *filters, gint8 *weights, gsize first, const gint8 *block)
{
  return copy_block(*filters, weights, first, (gint8 *)block, FALSE);
}

static inline __attribute__((always_inline)) void
raise_peaks(const float *numbers, const float *factors, gsize count, float *restrict peaks)
{
  for (gsize i = 0; i < count; i++) {
    float magnitude = fabsf(factors ? numbers[i] * factors[i] : numbers[i]);
    peaks[i] = magnitude > peaks[i] ? magnitude : peaks[i];
  }
}

float
qs_find_peak(const float *numbers, const float *factors, gsize count)
{
  float peaks[LANES] = {0};
  gsize i = 0;

  for (; factors && i + LANES <= count; i += LANES)
    raise_peaks(numbers + i, factors + i, LANES, peaks);
  for (; !factors && i + LANES <= count; i += LANES)
    raise_peaks(numbers + i, NULL, LANES, peaks);
  raise_peaks(numbers + i, factors ? factors + i : NULL, count - i, peaks);
  for (gsize lane = 1; lane < LANES; lane++)
    peaks[0] = MAX(peaks[0], peaks[lane]);
  return peaks[0];
}
