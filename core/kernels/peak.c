#include "core/kernels/peak.h"

#include <math.h>
#include <time.h>

enum {
  STEPS = 128, /* of four bytes */
  N_ROWS = 96, /* a multiple of every tile's */
  CALLS = 4,
  /* Short, so that some are not interrupted on a busy machine. */
  TRIALS = 100
};

static double
now(void)
{
  struct timespec time;

  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

double
qs_measure_peak(const QsKernels *kernels, bool is_integer)
{
  static const size_t first_element = 0;
  const QsProductKernels *products = &kernels->products;
  const QsMultiplier *multiplier = !is_integer                ? &products->floats.dense
                                   : products->bytes.multiply ? &products->bytes
                                                              : &products->clamped_bytes;
  _Alignas(64) float zeros[STEPS * QS_MAX_WIDTH] = {0}, sums[N_ROWS * QS_MAX_WIDTH];
  const void *rows[N_ROWS];
  QsBlockProduct block = {
      rows,  N_ROWS,       &first_element,           1, is_integer ? 4 * STEPS : STEPS,
      zeros, .sums = sums, .ahead = (uintptr_t)zeros};
  double fastest = INFINITY;

  for (size_t r = 0; r < N_ROWS; r++)
    rows[r] = zeros;
  for (size_t trial = 0; trial < TRIALS; trial++) {
    double start = now();
    for (size_t i = 0; i < CALLS; i++)
      multiplier->multiply(&block);
    fastest = fmin(fastest, now() - start);
  }
  return (double)(CALLS * N_ROWS * block.depth * products->width) / fastest;
}
