/* A block of rows meets one panel of weights after another. The panel stays in cache for all the
 * block's tiles, which meanwhile prefetch the next one. */
#include "core/kernels/gemm.h"

#include <string.h>

enum {
  MAX_BLOCK_ROWS = 256,
  CACHE_LINE = 64,
  MACS_PER_TASK = 1 << 18,
};

typedef struct {
  const QsGemm *gemm;
  const QsGemmKernels *kernels;
  char *scratch;
  size_t block_rows;
  size_t n_blocks;
  size_t n_panels; /* of a group */
} Product;

const QsGemmKernels *
qs_gemm_kernels(const QsGemm *gemm)
{
  return gemm->is_integer ? &gemm->kernels->integer_gemm : &gemm->kernels->float_gemm;
}

static size_t
whole_lines(size_t n_bytes)
{
  return qs_divide_up(n_bytes, CACHE_LINE) * CACHE_LINE;
}

/* Room for a panel that is packed during the run, and then for its int16 form. */
static size_t
weights_size(const QsGemm *gemm)
{
  size_t width = gemm->is_depthwise ? gemm->n_columns : qs_gemm_kernels(gemm)->tile_columns;
  size_t n_bytes = qs_gemm_panel_size(gemm);
  size_t n_expanded = gemm->is_integer ? n_bytes + gemm->n_taps * width : 0;
  return whole_lines(n_bytes) + whole_lines(n_expanded * sizeof(int16_t));
}

/* Depthwise workers share their weights, and each has the sums of a few pixels. */
static size_t
worker_size(const QsGemm *gemm)
{
  return gemm->is_depthwise ? whole_lines(QS_DEPTHWISE_ROWS * gemm->n_columns * sizeof(float))
                            : weights_size(gemm);
}

size_t
qs_gemm_scratch_size(const QsGemm *gemm, QsThreads *threads)
{
  return qs_threads_count(threads) * worker_size(gemm) +
         (gemm->is_depthwise ? weights_size(gemm) : 0);
}

static void
locate_rows(const QsGemm *gemm, size_t group, size_t first, size_t count, const void **starts)
{
  const QsRows *rows = &gemm->rows;
  size_t size = gemm->is_integer ? sizeof(int16_t) : sizeof(float);
  size_t x = first % rows->width, line = first / rows->width;
  size_t y = line % rows->height, image = line / rows->height;

  for (size_t i = 0; i < count; i++) {
    size_t offset = image * rows->image_stride + y * rows->line_stride + x * rows->stride;
    starts[i] = (const char *)gemm->input + (offset + group * gemm->depth) * size;
    if (++x < rows->width)
      continue;
    x = 0;
    if (++y == rows->height) {
      y = 0;
      image++;
    }
  }
}

static void
activate(const QsGemm *gemm, size_t row, size_t n_rows, size_t column, size_t n_columns)
{
  if (gemm->activation.kind == QS_UNARY_IDENTITY)
    return;
  for (size_t r = row; r < row + n_rows; r++) {
    float *y = (float *)gemm->epilogue.output + r * gemm->epilogue.stride + column;
    gemm->kernels->unary(&gemm->activation, y, y, n_columns);
  }
}

/* Sets the weights of @tile, and where it should prefetch. Returns the packed panel. */
static const void *
load_panel(const Product *p, size_t group, size_t panel, char *scratch, QsTile *tile)
{
  const QsGemm *gemm = p->gemm;
  size_t width = p->kernels->tile_columns, n_bytes = qs_gemm_panel_size(gemm);
  size_t column = group * gemm->n_columns + panel * width;
  size_t n_columns = qs_size_min(width, gemm->n_columns - panel * width);

  if (gemm->packed) {
    tile->weights = (const char *)gemm->packed + (group * p->n_panels + panel) * n_bytes;
    tile->ahead = (uintptr_t)tile->weights + n_bytes;
  } else {
    size_t next = (column + n_columns) * gemm->weights.column_stride;
    qs_gemm_pack_panel(gemm, group, panel, scratch);
    tile->weights = scratch;
    tile->ahead = (uintptr_t)gemm->weights.data + next * (gemm->is_integer ? 1 : sizeof(float));
  }
  const void *packed = tile->weights;
  if (gemm->is_integer) {
    int16_t zero_points[QS_MAX_TILE_COLUMNS] = {0};
    int16_t *expanded = (int16_t *)(scratch + whole_lines(n_bytes));
    memcpy(zero_points, gemm->weight_zero_points + column, n_columns * sizeof(int16_t));
    p->kernels->expand(packed, gemm->has_signed_weights, zero_points, gemm->n_taps, gemm->depth,
                       expanded);
    tile->weights = expanded;
  }
  return packed;
}

/* A tile's rows lie far apart in the output, where the hardware does not foresee them. */
QS_ALWAYS_INLINE void
prefetch_results(const QsEpilogue *epilogue, const QsSums *sums)
{
  size_t at = sums->row * epilogue->stride + sums->column, size = qs_number_size(epilogue->type);
  for (size_t r = 0; r < sums->n_rows; r++, at += epilogue->stride) {
    __builtin_prefetch((const char *)epilogue->output + at * size);
    if (epilogue->residual)
      __builtin_prefetch(epilogue->residual + at);
  }
}

static void
multiply_panel(const Product *p, const void *const *starts, size_t row, size_t n_rows, size_t group,
               size_t panel, size_t worker)
{
  const QsGemm *gemm = p->gemm;
  size_t height = p->kernels->tile_rows, width = p->kernels->tile_columns;
  _Alignas(CACHE_LINE) char buffer[sizeof(float) * QS_MAX_TILE_ROWS * QS_MAX_TILE_COLUMNS];

  QsSums sums = {.sums = buffer,
                 .stride = width,
                 .column = group * gemm->n_columns + panel * width,
                 .n_columns = qs_size_min(width, gemm->n_columns - panel * width)};
  QsTile tile = {.taps = gemm->taps, .n_taps = gemm->n_taps, .depth = gemm->depth};
  const void *packed = load_panel(p, group, panel, p->scratch + worker * worker_size(gemm), &tile);
  QsStoredPanel stored = {packed, width, gemm->input_zero_point};

  /* A vector of weights holds one float, or two bytes, for each column. */
  size_t four_vectors = 4 * width * (gemm->is_integer ? 2 : sizeof(float));
  size_t n_tiles = qs_divide_up(n_rows, height);
  tile.ahead_step = qs_size_min(CACHE_LINE, qs_divide_up(four_vectors, n_tiles));
  size_t ahead_per_tile = qs_gemm_panel_size(gemm) / four_vectors * tile.ahead_step;

  for (size_t r = 0; r < n_rows; r += height) {
    tile.rows = starts + r;
    tile.n_rows = sums.n_rows = qs_size_min(height, n_rows - r);
    sums.row = row + r;
    prefetch_results(&gemm->epilogue, &sums);
    p->kernels->tile(&tile, buffer);
    if (gemm->saturates && gemm->has_signed_weights)
      p->kernels->saturate(&tile, &stored, (void *)buffer);
    else if (gemm->saturates)
      qs_saturate_swapped(&tile, &stored, gemm->weights.n_pixels, (void *)buffer);
    p->kernels->finish(&gemm->epilogue, &sums);
    tile.ahead += ahead_per_tile;
  }
}

/* Work items are numbered [group][block][panel]. */
static void
multiply_panels(void *context, size_t begin, size_t end, size_t worker)
{
  const Product *p = context;
  const QsGemm *gemm = p->gemm;
  size_t width = p->kernels->tile_columns;
  const void *starts[MAX_BLOCK_ROWS];

  while (begin < end) {
    size_t first = begin % p->n_panels, last = qs_size_min(p->n_panels, first + end - begin);
    size_t row = begin / p->n_panels % p->n_blocks * p->block_rows;
    size_t group = begin / p->n_panels / p->n_blocks;
    size_t n_rows = qs_size_min(p->block_rows, gemm->rows.count - row);

    locate_rows(gemm, group, row, n_rows, starts);
    for (size_t panel = first; panel < last; panel++)
      multiply_panel(p, starts, row, n_rows, group, panel, worker);
    activate(gemm, row, n_rows, group * gemm->n_columns + first * width,
             qs_size_min(last * width, gemm->n_columns) - first * width);
    begin += last - first;
  }
}

static void
filter_pixels(void *context, size_t begin, size_t end, size_t worker)
{
  const Product *p = context;
  const QsGemm *gemm = p->gemm;
  void *buffer = p->scratch + worker * worker_size(gemm);
  const void *starts[MAX_BLOCK_ROWS];
  QsSums sums = {.sums = buffer, .stride = gemm->n_columns, .n_columns = gemm->n_columns};
  QsTile tile = {
      .taps = gemm->taps, .n_taps = gemm->n_taps, .depth = gemm->depth, .weights = gemm->packed};

  for (size_t row = begin; row < end; row += MAX_BLOCK_ROWS) {
    size_t n_rows = qs_size_min(MAX_BLOCK_ROWS, end - row);
    locate_rows(gemm, 0, row, n_rows, starts);
    for (size_t r = 0; r < n_rows; r += QS_DEPTHWISE_ROWS) {
      tile.rows = starts + r;
      tile.n_rows = sums.n_rows = qs_size_min(QS_DEPTHWISE_ROWS, n_rows - r);
      sums.row = row + r;
      p->kernels->depthwise(&tile, buffer);
      p->kernels->finish(&gemm->epilogue, &sums);
      activate(gemm, sums.row, sums.n_rows, 0, gemm->n_columns);
    }
  }
}

static void
run_depthwise(const QsGemm *gemm, char *scratch, QsThreads *threads)
{
  QsGemm wide = *gemm;
  size_t n_weights = gemm->n_taps * gemm->n_columns;
  char *shared = scratch + qs_threads_count(threads) * worker_size(gemm);

  if (!gemm->packed) {
    qs_gemm_pack_panel(gemm, 0, 0, shared);
    wide.packed = shared;
  }
  if (gemm->is_integer) {
    int16_t *weights = (int16_t *)(shared + whole_lines(n_weights));
    gemm->kernels->widen(wide.packed, gemm->has_signed_weights, 0, weights, n_weights);
    for (size_t first = 0; first < n_weights; first += wide.n_columns)
      for (size_t c = 0; c < wide.n_columns; c++)
        weights[first + c] -= wide.weight_zero_points[c];
    wide.packed = weights;
  }
  Product p = {.gemm = &wide, .kernels = qs_gemm_kernels(gemm), .scratch = scratch};
  size_t grain = QS_DEPTHWISE_ROWS * qs_divide_up(MACS_PER_TASK, 16 * n_weights + 1);
  qs_threads_run(threads, gemm->rows.count, grain, filter_pixels, &p);
}

void
qs_gemm_run(const QsGemm *gemm, void *scratch, QsThreads *threads)
{
  if (gemm->rows.count == 0 || gemm->n_columns == 0)
    return;
  if (gemm->is_depthwise) {
    run_depthwise(gemm, scratch, threads);
    return;
  }

  Product p = {.gemm = gemm, .kernels = qs_gemm_kernels(gemm), .scratch = scratch};
  size_t height = p.kernels->tile_rows, width = p.kernels->tile_columns;
  size_t n_tiles = qs_divide_up(gemm->rows.count, height);
  p.block_rows = height * qs_divide_up(n_tiles, qs_divide_up(n_tiles, MAX_BLOCK_ROWS / height));
  p.n_blocks = qs_divide_up(gemm->rows.count, p.block_rows);
  p.n_panels = qs_divide_up(gemm->n_columns, width);

  size_t macs = p.block_rows * width * gemm->n_taps * gemm->depth;
  qs_threads_run(threads, gemm->n_groups * p.n_blocks * p.n_panels,
                 qs_divide_up(MACS_PER_TASK, macs + 1), multiply_panels, &p);
}
