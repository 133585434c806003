/* vpmaddubsw is the fastest product of bytes on x86 without VNNI, but clamps the sum of each two
 * neighbouring products. Two weights whose sum is within 128 of 0 are safe for every input. From
 * any other pair, the second weight is moved to a list, the excess, which is multiplied apart. In
 * trained networks that is about one weight in a hundred. */
#include "core/kernels/gemm-private.h"

#include <string.h>

enum {
  SAFE_SUM = 128
};

/* The index of each panel's first entry and then their count, before the entries themselves. */
typedef size_t Index;

static size_t
n_panels(const QsGemm *gemm)
{
  return gemm->n_groups * qs_gemm_n_panels(gemm);
}

/* Four columns of two pairs each. */
typedef int16_t Pairs __attribute__((vector_size(16)));
typedef uint16_t PairBits __attribute__((vector_size(16)));
typedef int32_t Columns __attribute__((vector_size(16)));

/* -1 for each column that has an unsafe pair. */
static inline Columns
find_unsafe(const int8_t *weights)
{
  Pairs pairs;
  memcpy(&pairs, weights, sizeof pairs);
  Pairs sums = (pairs >> 8) + ((Pairs)((PairBits)pairs << 8) >> 8);
  return (Columns)((sums > SAFE_SUM) | (sums < -SAFE_SUM)) != 0;
}

/* A panel's weights, without the sums of its columns. */
static size_t
n_weights(const QsGemm *gemm)
{
  return qs_round_up(gemm->n_taps * gemm->depth, 4) * gemm->kernels->products.width;
}

size_t
qs_gemm_excess_size(const QsGemm *gemm, const void *packed)
{
  size_t total = 0, panel_size = qs_gemm_panel_size(gemm);

  if (gemm->saturates || qs_gemm_multiplier(gemm) != &gemm->kernels->products.clamped_bytes)
    return 0;
  for (size_t panel = 0; panel < n_panels(gemm); panel++) {
    const int8_t *weights = (const int8_t *)packed + panel * panel_size;
    Columns counts = {0};
    for (size_t at = 0, end = n_weights(gemm); at < end; at += sizeof(Columns))
      counts -= find_unsafe(weights + at);
    total += (size_t)counts[0] + (size_t)counts[1] + (size_t)counts[2] + (size_t)counts[3];
  }
  return total ? qs_round_up((n_panels(gemm) + 1) * sizeof(Index) + total * sizeof(QsExcess),
                             sizeof(Index))
               : 0;
}

static QsExcess
take_excess(int8_t weights[4], size_t quad, size_t column)
{
  QsExcess excess = {(uint32_t)quad, (uint32_t)column};

  for (size_t k = 1; k < 4; k += 2) {
    int sum = weights[k - 1] + weights[k];
    if (sum > SAFE_SUM || sum < -SAFE_SUM) {
      excess.weights[k] = weights[k];
      weights[k] = 0;
    }
  }
  return excess;
}

/* Returns the number of entries. */
static size_t
move_from_panel(const QsGemm *gemm, int8_t *panel, QsExcess *entries)
{
  size_t width = gemm->kernels->products.width, count = 0;

  for (size_t at = 0, end = n_weights(gemm); at < end; at += sizeof(Columns)) {
    Columns unsafe = find_unsafe(panel + at);
    uint64_t halves[2];
    memcpy(halves, &unsafe, sizeof halves);
    for (size_t i = 0, lane = at / 4; (halves[0] | halves[1]) && i < 4; i++, lane++)
      if (unsafe[i])
        entries[count++] = take_excess(panel + 4 * lane, lane / width, lane % width);
  }
  return count;
}

void
qs_gemm_move_excess(const QsGemm *gemm, void *packed, void *excess)
{
  Index *firsts = excess;
  QsExcess *entries = (QsExcess *)(firsts + n_panels(gemm) + 1);
  size_t panel_size = qs_gemm_panel_size(gemm);

  firsts[0] = 0;
  for (size_t panel = 0; panel < n_panels(gemm); panel++)
    firsts[panel + 1] = firsts[panel] + move_from_panel(gemm, (int8_t *)packed + panel * panel_size,
                                                        entries + firsts[panel]);
}

const QsExcess *
qs_find_excess(const QsGemm *gemm, size_t panel, size_t *count)
{
  const Index *firsts = gemm->excess;

  *count = firsts[panel + 1] - firsts[panel];
  return (const QsExcess *)(firsts + n_panels(gemm) + 1) + firsts[panel];
}
