/* Views are decoded in blocks that stay in the first-level cache. */
#include "core/runtime/view.h"

#include "core/runtime/convert.h"
#include "core/runtime/op.h"

#include <math.h>

enum {
  BLOCK = 4096,
  BAND = 16
};

static gsize
count_elements(const QsView *view)
{
  return (gsize)MAX(qs_shape_count(view->shape), 0);
}

static void *
find_element(const QsView *view, gsize index)
{
  return (char *)view->data + index * qs_dtype_bits(view->dtype) / 8;
}

/* Returns FALSE for a type that is not quantized, or is packed. */
static gboolean
describe(const QsView *view, const QsEncoding *encoding, QsQuantization *how)
{
  *how = (QsQuantization){.scale = &encoding->scale, .zero_point = &encoding->zero_point};
  if (!qs_dtype_is_integer(view->dtype))
    return FALSE;
  how->low = (gint32)qs_dtype_min(view->dtype);
  how->high = (gint32)qs_dtype_max(view->dtype);
  return qs_dtype_to_number_type(view->dtype, &how->type);
}

static void
decode(const QsView *view, QsEncoding encoding, gsize first, gsize count, float *real)
{
  const QsKernels *kernels = qs_kernels_get();
  QsQuantization how;

  if (describe(view, &encoding, &how)) {
    kernels->dequantize(&how, find_element(view, first), real, count);
    return;
  }
  /* A packed type may start in the middle of a byte. */
  guint bits = qs_dtype_bits(view->dtype);
  gsize skipped = first * bits % 8 / bits, n_leading = skipped ? MIN(8 / bits - skipped, count) : 0;
  if (n_leading) {
    float byte[8];
    qs_convert(kernels, view->dtype, find_element(view, first), QS_DTYPE_F32, byte, 8 / bits);
    memcpy(real, byte + skipped, n_leading * sizeof *real);
  }
  qs_convert(kernels, view->dtype, find_element(view, first + n_leading), QS_DTYPE_F32,
             real + n_leading, count - n_leading);
  if (qs_dtype_is_integer(view->dtype))
    for (gsize i = 0; i < count; i++)
      real[i] = (real[i] - (float)encoding.zero_point) * encoding.scale;
}

/* Returns: the view's own memory if it can, else @buffer */
static const float *
peek(const QsView *view, QsEncoding encoding, gsize first, gsize count, float *buffer)
{
  if (view->dtype == QS_DTYPE_F32)
    return find_element(view, first);
  decode(view, encoding, first, count, buffer);
  return buffer;
}

/* Transposes the matrix that starts at element @first. */
static void
read_transposed(const QsView *view, QsEncoding encoding, gsize first, gsize n_rows, gsize n_columns,
                float *real)
{
  const QsKernels *kernels = qs_kernels_get();
  float buffer[BLOCK];

  if (view->dtype == QS_DTYPE_F32) {
    kernels->transpose(sizeof(float), find_element(view, first), n_columns, real, n_rows, n_rows,
                       n_columns);
    return;
  }
  for (gsize row = 0; row < n_rows; row += BAND)
    for (gsize column = 0; column < n_columns; column += BLOCK / BAND) {
      gsize height = MIN(BAND, n_rows - row), width = MIN(BLOCK / BAND, n_columns - column);
      for (gsize r = 0; r < height; r++)
        decode(view, encoding, first + (row + r) * n_columns + column, width, buffer + r * width);
      kernels->transpose(sizeof(float), buffer, width, real + column * n_rows + row, n_rows, height,
                         width);
    }
}

void
qs_view_read(const QsView *view, QsEncoding encoding, gboolean channels_last, float *real)
{
  gsize count = count_elements(view);

  if (!view->channels_last == !channels_last || !qs_shape_has_two_layouts(view->shape)) {
    decode(view, encoding, 0, count, real);
    return;
  }
  gsize image = count / (gsize)view->shape->dims[0], n_channels = (gsize)view->shape->dims[1];
  gsize n_rows = channels_last ? n_channels : image / n_channels;
  for (gsize first = 0; first < count; first += image)
    read_transposed(view, encoding, first, n_rows, image / n_rows, real + first);
}

void
qs_view_write(const QsView *view, QsEncoding encoding, const float *real)
{
  const QsKernels *kernels = qs_kernels_get();
  gsize count = count_elements(view);
  QsQuantization how;

  if (qs_dtype_is_float(view->dtype)) {
    qs_convert(kernels, QS_DTYPE_F32, real, view->dtype, view->data, count);
    return;
  }
  g_return_if_fail(qs_dtype_is_integer(view->dtype) && qs_dtype_bits(view->dtype) <= 16);
  if (describe(view, &encoding, &how)) {
    kernels->quantize(&how, real, view->data, count);
    return;
  }
  for (gsize first = 0; first < count; first += BLOCK) {
    guint8 bytes[BLOCK];
    gsize length = MIN(BLOCK, count - first);
    kernels->quantize(&how, real + first, bytes, length);
    qs_pack_bytes(bytes, view->dtype, find_element(view, first), length);
  }
}

void
qs_view_compare(const QsView *view, QsEncoding encoding, const float *reference, QsErrorSums *sums)
{
  gsize count = count_elements(view);
  double added[2] = {0};
  float buffer[BLOCK];

  for (gsize first = 0; first < count; first += BLOCK) {
    gsize length = MIN(BLOCK, count - first);
    qs_kernels_get()->compare(peek(view, encoding, first, length, buffer), reference + first,
                              QS_LARGEST_COMPARED, length, added);
  }
  sums->signal += added[0];
  sums->noise += isnan(added[1]) ? INFINITY : added[1];
}

void
qs_view_range(const QsView *view, float *min, float *max)
{
  gsize count = count_elements(view);
  float range[2] = {INFINITY, -INFINITY}, buffer[BLOCK];

  for (gsize first = 0; first < count; first += BLOCK) {
    gsize length = MIN(BLOCK, count - first);
    qs_kernels_get()->range(peek(view, (QsEncoding){1}, first, length, buffer), length, range);
  }
  *min = range[0];
  *max = range[1];
}
