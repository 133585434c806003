/* Depthwise convolutions: a single panel as wide as the image, which all workers share. */
#include "core/kernels/gemm-private.h"

enum {
  BLOCK_ROWS = 64
};

/* Room for weights that are packed during the run, and then for their int16 form. */
size_t
qs_depthwise_scratch_size(const QsGemm *gemm)
{
  size_t n_bytes = qs_whole_lines(qs_plain_panel_size(gemm));

  return gemm->is_integer ? n_bytes + n_bytes * sizeof(int16_t) : n_bytes;
}

static void
filter_pixels(void *context, size_t begin, size_t end, size_t worker)
{
  const QsGemm *gemm = context;
  QsRowBlock block;

  block.group = 0;
  for (block.first = begin; block.first < end; block.first += BLOCK_ROWS) {
    block.n_rows = qs_size_min(BLOCK_ROWS, end - block.first);
    qs_locate_rows(gemm, &block);
    qs_gemm_kernels(gemm)->depthwise(
        &(QsBlockProduct){block.starts, block.n_rows, gemm->taps, gemm->n_taps, gemm->depth,
                          gemm->packed, .row = block.first, .epilogue = &gemm->epilogue});
    qs_gemm_activate(gemm, block.first, block.n_rows, 0, gemm->n_columns);
  }
}

void
qs_depthwise_run(const QsGemm *gemm, char *scratch, QsThreads *threads)
{
  QsGemm wide = *gemm;
  size_t n_weights = gemm->n_taps * gemm->n_columns;

  if (!gemm->packed) {
    qs_pack_plain_panel(gemm, 0, 0, scratch);
    wide.packed = scratch;
  }
  if (gemm->is_integer) {
    int16_t *weights = (int16_t *)(scratch + qs_whole_lines(n_weights));
    gemm->kernels->widen(wide.packed, gemm->has_signed_weights, 0, weights, n_weights);
    for (size_t first = 0; first < n_weights; first += wide.n_columns)
      for (size_t c = 0; c < wide.n_columns; c++)
        weights[first + c] -= wide.weight_zero_points[c];
    wide.packed = weights;
  }
  /* A task reads all the weights, so it gets as many pixels as an equal share allows. */
  size_t share = qs_divide_up(gemm->rows.count, qs_threads_count(threads));
  size_t n_pixels = qs_divide_up(share, qs_divide_up(share, BLOCK_ROWS));
  qs_threads_run(threads, gemm->rows.count, qs_round_up(n_pixels, 4), filter_pixels, &wide);
}
