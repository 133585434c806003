/* The product with weights of a few bits, against double arithmetic. */
#include "tests/kernels/fixture.h"

static double
expected_sum(const QsNbitsTile *tile, gsize row, gsize column)
{
  const float *x = tile->x + row;
  double sum = 0;

  for (gsize i = 0; i < tile->n_blocks * tile->block_words; i++) {
    const float *scale = tile->parameters + i / tile->block_words * 2 * QS_NBITS_COLUMNS + column;
    guint32 word = tile->words[i * QS_NBITS_COLUMNS + column];
    for (gsize shift = 0; shift < 32; shift += tile->bits, x += tile->n_rows)
      sum +=
          *x * ((double)((word >> shift) % (1u << tile->bits)) - scale[QS_NBITS_COLUMNS]) * *scale;
  }
  return sum;
}

static void
test_nbits(const QsKernels *kernels)
{
  static const gsize row_counts[] = {1, QS_NBITS_FEW_ROWS, QS_NBITS_ROWS};

  for (gsize bits = 2; bits <= 8; bits *= 2)
    for (guint i = 0; i < G_N_ELEMENTS(row_counts); i++) {
      QsNbitsTile tile = {
          .n_rows = row_counts[i], .bits = bits, .n_blocks = 3, .block_words = 1 + i};
      gsize n_words = tile.n_blocks * tile.block_words;
      float *sums = new_buffer(tile.n_rows * QS_NBITS_COLUMNS, sizeof *sums);

      tile.x = random_floats(n_words * 32 / bits * tile.n_rows, -1, 1);
      tile.words = (const guint32 *)random_bytes(n_words * QS_NBITS_COLUMNS * sizeof(guint32));
      tile.parameters = random_floats(tile.n_blocks * 2 * QS_NBITS_COLUMNS, 0.5, 2);
      kernels->multiply_nbits(&tile, sums);
      for (gsize k = 0; k < tile.n_rows * QS_NBITS_COLUMNS; k++)
        assert_close(sums[k], expected_sum(&tile, k / QS_NBITS_COLUMNS, k % QS_NBITS_COLUMNS), 1e-5,
                     16 << bits);
    }
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  add_kernel_test("nbits", test_nbits);
  return g_test_run();
}
