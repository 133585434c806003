/* Packed weights are [group][panel]. A plain panel is [depth][column], with zeros in the columns
 * past the last; the other methods make theirs from that. Depthwise weights are a single panel, as
 * wide as the matrix. */
#include "core/kernels/gemm-private.h"

#include <stdatomic.h>
#include <string.h>

enum {
  ROWS_AHEAD = 32,
  TRANSPOSE_BLOCK = 64,
  BYTES_PER_TASK = 1 << 16
};

typedef struct {
  size_t size;  /* of an element */
  size_t depth; /* over all taps */
  size_t width;
} Panel;

static Panel
describe(const QsGemm *gemm)
{
  size_t size = gemm->is_integer ? 1 : gemm->has_half_weights ? 2 : sizeof(float);
  if (gemm->is_depthwise)
    return (Panel){size, gemm->n_taps, gemm->n_columns};
  return (Panel){size, gemm->n_taps * gemm->depth, gemm->kernels->products.width};
}

size_t
qs_gemm_n_panels(const QsGemm *gemm)
{
  return qs_divide_up(gemm->n_columns, describe(gemm).width);
}

size_t
qs_plain_panel_size(const QsGemm *gemm)
{
  Panel panel = describe(gemm);
  return panel.depth * panel.width * panel.size;
}

size_t
qs_gemm_panel_size(const QsGemm *gemm)
{
  return qs_gemm_steps(gemm)->panel_size(gemm);
}

size_t
qs_gemm_packed_size(const QsGemm *gemm)
{
  return gemm->n_groups * qs_gemm_n_panels(gemm) * qs_gemm_panel_size(gemm);
}

/* Rows of a panel are too short for a call to memcpy to pay. */
static inline void
copy_row(char *to, const char *from, size_t n_bytes)
{
  if (n_bytes == 64)
    memcpy(to, from, 64);
  else if (n_bytes == 32)
    memcpy(to, from, 32);
  else if (n_bytes == 16)
    memcpy(to, from, 16);
  else
    memcpy(to, from, n_bytes);
}

static void
copy_rows(Panel p, const char *source, size_t source_bytes, size_t n_bytes, char *packed)
{
  for (size_t k = 0; k < p.depth; k++) {
    if (k + ROWS_AHEAD < p.depth)
      __builtin_prefetch(source + (k + ROWS_AHEAD) * source_bytes);
    copy_row(packed + k * p.width * p.size, source + k * source_bytes, n_bytes);
  }
}

static void
transpose_filters(const QsGemm *gemm, const char *source, size_t n_columns, char *packed)
{
  Panel p = describe(gemm);
  size_t n_pixels = gemm->weights.n_pixels, n_channels = p.depth / n_pixels;
  size_t row_bytes = p.width * p.size, pixel = 0, channel = 0;
  _Alignas(64) char block[sizeof(float) * TRANSPOSE_BLOCK * QS_MAX_WIDTH];

  for (size_t first = 0; first < p.depth; first += TRANSPOSE_BLOCK) {
    size_t count = qs_size_min(TRANSPOSE_BLOCK, p.depth - first);
    gemm->kernels->transpose(p.size, source + first * p.size, gemm->weights.column_stride, block,
                             p.width, n_columns, count);
    for (size_t k = 0; k < count; k++) {
      copy_row(packed + (pixel * n_channels + channel) * row_bytes, block + k * row_bytes,
               n_columns * p.size);
      if (++pixel == n_pixels) {
        pixel = 0;
        channel++;
      }
    }
  }
}

bool
qs_pack_plain_panel(const QsGemm *gemm, size_t group, size_t panel, void *packed)
{
  Panel p = describe(gemm);
  QsWeights w = gemm->weights;
  size_t column = panel * p.width, n_columns = qs_size_min(p.width, gemm->n_columns - column);
  const char *source =
      (const char *)w.data + (group * gemm->n_columns + column) * w.column_stride * p.size;

  if (n_columns < p.width)
    memset(packed, 0, qs_plain_panel_size(gemm));
  if (w.depth_stride != 1)
    copy_rows(p, source, w.depth_stride * p.size, n_columns * p.size, packed);
  else if (w.n_pixels > 1 && w.n_pixels < p.depth)
    transpose_filters(gemm, source, n_columns, packed);
  else
    gemm->kernels->transpose(p.size, source, w.column_stride, packed, p.width, n_columns, p.depth);
  return true;
}

typedef struct {
  const QsGemm *gemm;
  char *packed;
  atomic_bool fits;
} Packing;

static void
pack_panels(void *context, size_t begin, size_t end, size_t worker)
{
  Packing *packing = context;
  const QsGemm *gemm = packing->gemm;
  size_t n_panels = qs_gemm_n_panels(gemm), size = qs_gemm_panel_size(gemm);

  for (size_t i = begin; i < end && packing->fits; i++)
    if (!qs_gemm_steps(gemm)->pack(gemm, i / n_panels, i % n_panels, packing->packed + i * size))
      packing->fits = false;
}

bool
qs_gemm_pack(const QsGemm *gemm, void *packed, QsThreads *threads)
{
  Packing packing = {gemm, packed, true};

  qs_threads_run(threads, gemm->n_groups * qs_gemm_n_panels(gemm),
                 qs_divide_up(BYTES_PER_TASK, qs_gemm_panel_size(gemm) + 1), pack_panels, &packing);
  return packing.fits;
}
