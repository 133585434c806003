/* Packed weights are [group][panel][depth][tile column], with zeros in the columns past the last.
 * Depthwise weights are a single panel, as wide as the matrix. */
#include "core/kernels/gemm.h"

#include <string.h>

enum {
  DEPTH_BLOCK = 16,
  TRANSPOSE_BLOCK = 64,
  BYTES_PER_TASK = 1 << 16
};

typedef struct {
  const QsGemm *gemm;
  const QsWeights *weights;
  char *packed;
  size_t size;  /* of an element */
  size_t depth; /* over all taps */
  size_t width; /* of a panel */
  size_t panels_per_group;
} Packing;

static Packing
describe(const QsGemm *gemm)
{
  size_t width = gemm->is_depthwise ? gemm->n_columns : qs_gemm_kernels(gemm)->tile_columns;
  return (Packing){
      .gemm = gemm,
      .size = gemm->is_integer ? 1 : sizeof(float),
      .depth = gemm->n_taps * (gemm->is_depthwise ? 1 : gemm->depth),
      .width = width,
      .panels_per_group = qs_divide_up(gemm->n_columns, width),
  };
}

size_t
qs_gemm_packed_size(const QsGemm *gemm)
{
  Packing p = describe(gemm);
  return gemm->n_groups * p.panels_per_group * p.depth * p.width * p.size;
}

/* Rows of a panel are too short for a call to memcpy to pay. */
static inline void
copy_row(char *to, const char *from, size_t n_bytes)
{
  if (n_bytes == 64)
    memcpy(to, from, 64);
  else if (n_bytes == 16)
    memcpy(to, from, 16);
  else
    memcpy(to, from, n_bytes);
}

static void
transpose_filters(const Packing *p, const char *source, size_t n_columns, char *panel)
{
  size_t n_pixels = p->weights->n_pixels, n_channels = p->depth / n_pixels;
  size_t row_bytes = p->width * p->size;
  size_t pixel = 0, channel = 0;
  _Alignas(64) char block[sizeof(float) * TRANSPOSE_BLOCK * QS_MAX_TILE_COLUMNS];

  for (size_t first = 0; first < p->depth; first += TRANSPOSE_BLOCK) {
    size_t count = qs_size_min(TRANSPOSE_BLOCK, p->depth - first);
    p->gemm->kernels->transpose(p->size, source + first * p->size, p->weights->column_stride, block,
                                p->width, n_columns, count);
    for (size_t k = 0; k < count; k++) {
      copy_row(panel + (pixel * n_channels + channel) * row_bytes, block + k * row_bytes,
               n_columns * p->size);
      if (++pixel == n_pixels) {
        pixel = 0;
        channel++;
      }
    }
  }
}

typedef struct {
  const char *source;
  char *packed;
  size_t n_columns;
} Panel;

static inline Panel
find_panel(const Packing *p, size_t index)
{
  size_t group = index / p->panels_per_group, column = index % p->panels_per_group * p->width;
  size_t offset = (group * p->gemm->n_columns + column) * p->weights->column_stride;
  return (Panel){(const char *)p->weights->data + offset * p->size,
                 p->packed + index * p->depth * p->width * p->size,
                 qs_size_min(p->width, p->gemm->n_columns - column)};
}

/* A few rows at a time through all panels, so that the source is read in order. */
static void
copy_panels(const Packing *p, size_t begin, size_t end)
{
  size_t row_bytes = p->width * p->size, source_bytes = p->weights->depth_stride * p->size;
  for (size_t first = 0; first < p->depth; first += DEPTH_BLOCK) {
    size_t last = qs_size_min(first + DEPTH_BLOCK, p->depth);
    for (size_t index = begin; index < end; index++) {
      Panel panel = find_panel(p, index);
      size_t n_bytes = panel.n_columns * p->size;
      for (size_t k = first; k < last; k++)
        copy_row(panel.packed + k * row_bytes, panel.source + k * source_bytes, n_bytes);
    }
  }
}

static void
pack_panels(void *context, size_t begin, size_t end, size_t worker)
{
  const Packing *p = context;
  bool is_by_column = p->weights->depth_stride == 1;

  for (size_t index = begin; index < end; index++) {
    Panel panel = find_panel(p, index);
    if (panel.n_columns < p->width)
      memset(panel.packed, 0, p->depth * p->width * p->size);
    if (is_by_column && p->weights->n_pixels > 1 && p->weights->n_pixels < p->depth)
      transpose_filters(p, panel.source, panel.n_columns, panel.packed);
    else if (is_by_column)
      p->gemm->kernels->transpose(p->size, panel.source, p->weights->column_stride, panel.packed,
                                  p->width, panel.n_columns, p->depth);
  }
  if (!is_by_column)
    copy_panels(p, begin, end);
}

void
qs_gemm_pack(const QsGemm *gemm, const QsWeights *weights, void *packed, QsThreads *threads)
{
  Packing p = describe(gemm);
  p.weights = weights;
  p.packed = packed;
  if (p.depth > 0)
    qs_threads_run(threads, gemm->n_groups * p.panels_per_group,
                   qs_divide_up(BYTES_PER_TASK, p.depth * p.width * p.size), pack_panels, &p);
}
