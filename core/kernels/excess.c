/* vpmaddubsw is the fastest product of bytes on x86 without VNNI, but clamps the sum of each two
 * neighbouring products. Two weights whose sum is within 128 of 0 are safe for every input. From
 * any other pair, the second weight is moved to a list, the excess, which is multiplied apart. In
 * trained networks that is about one weight in a hundred.
 *
 * A group is a pair, and the one below it in the panel's next row. Adding a group's products in
 * int16 too saves a quarter of the multiplier's work. That is safe if the group's positive weights,
 * and its negative ones, each add up to 128 at most. Else the second row's four weights move. */
#include "core/kernels/gemm-private.h"

#include <string.h>

enum {
  SAFE_SUM = 128,
  /* Grouping pays if it adds less than one entry for this many weights, and has rows to share
   * them. */
  WEIGHTS_PER_ENTRY = 48,
  MIN_GROUPED_ROWS = 32
};

/* The index of each panel's first entry and then their count, before the entries themselves. */
typedef size_t Index;

static size_t
n_panels(const QsGemm *gemm)
{
  return gemm->n_groups * qs_gemm_n_panels(gemm);
}

/* A panel's weights, without the sums of its columns. */
static size_t
n_weights(const QsGemm *gemm)
{
  return qs_round_up(gemm->n_taps * gemm->depth, 4) * gemm->kernels->products.width;
}

/* Four columns of two pairs each. */
typedef int16_t Pairs __attribute__((vector_size(16)));
typedef uint16_t PairBits __attribute__((vector_size(16)));
typedef int32_t Columns __attribute__((vector_size(16)));

/* The first and the second weight of each pair. */
static inline void
load_pairs(const int8_t *weights, Pairs parts[2])
{
  Pairs pairs;
  memcpy(&pairs, weights, sizeof pairs);
  parts[0] = (Pairs)((PairBits)pairs << 8) >> 8;
  parts[1] = pairs >> 8;
}

/* -1 for each column that has an unsafe pair. */
static inline Columns
find_unsafe(const int8_t *weights)
{
  Pairs parts[2];
  load_pairs(weights, parts);
  Pairs sums = parts[0] + parts[1];
  return (Columns)((sums > SAFE_SUM) | (sums < -SAFE_SUM)) != 0;
}

/* The same for the groups that start in an even row. */
static inline Columns
find_unsafe_groups(const int8_t *weights, size_t row_size)
{
  Pairs parts[4], negative = {0}, all = {0};
  load_pairs(weights, parts);
  load_pairs(weights + row_size, parts + 2);
  for (size_t i = 0; i < 4; i++) {
    negative += parts[i] & (parts[i] >> 8);
    all += parts[i];
  }
  return (Columns)((all - negative > SAFE_SUM) | (negative < -SAFE_SUM)) != 0;
}

static inline bool
has_any(Columns mask)
{
  uint64_t halves[2];
  memcpy(halves, &mask, sizeof halves);
  return halves[0] | halves[1];
}

static size_t
count_unsafe(const QsGemm *gemm, const int8_t *packed, bool of_groups)
{
  size_t total = 0, panel_size = qs_gemm_panel_size(gemm), end = n_weights(gemm);
  size_t row_size = 4 * gemm->kernels->products.width;

  for (size_t panel = 0; panel < n_panels(gemm); panel++, packed += panel_size) {
    Columns counts = {0};
    for (size_t at = 0; !of_groups && at < end; at += sizeof(Columns))
      counts -= find_unsafe(packed + at);
    for (size_t row = 0; of_groups && row + 2 * row_size <= end; row += 2 * row_size)
      for (size_t at = row; at < row + row_size; at += sizeof(Columns))
        counts -= find_unsafe_groups(packed + at, row_size);
    total += (size_t)counts[0] + (size_t)counts[1] + (size_t)counts[2] + (size_t)counts[3];
  }
  return total;
}

static bool
adds_in_int16(const QsGemm *gemm)
{
  return gemm->method == QS_GEMM_BYTES && !gemm->saturates &&
         !gemm->kernels->products.bytes.multiply;
}

bool
qs_gemm_can_group(const QsGemm *gemm)
{
  return adds_in_int16(gemm) && gemm->rows.count >= MIN_GROUPED_ROWS;
}

bool
qs_gemm_should_group(const QsGemm *gemm, const void *packed)
{
  return count_unsafe(gemm, packed, true) < n_panels(gemm) * n_weights(gemm) / WEIGHTS_PER_ENTRY;
}

/* It may be more than is needed, since a group can become safe along with its pairs. */
size_t
qs_gemm_excess_size(const QsGemm *gemm, const void *packed)
{
  if (!adds_in_int16(gemm))
    return 0;

  size_t count = count_unsafe(gemm, packed, false) +
                 (gemm->groups_pairs ? count_unsafe(gemm, packed, true) : 0);
  return count ? qs_round_up((n_panels(gemm) + 1) * sizeof(Index) + count * sizeof(QsExcess),
                             sizeof(Index))
               : 0;
}

static QsExcess
take_excess(int8_t weights[4], size_t quad, size_t column)
{
  QsExcess excess = {(uint32_t)column, (uint32_t)quad};

  for (size_t k = 1; k < 4; k += 2) {
    int sum = weights[k - 1] + weights[k];
    if (sum > SAFE_SUM || sum < -SAFE_SUM) {
      excess.weights[k] = weights[k];
      weights[k] = 0;
    }
  }
  return excess;
}

/* Both return the end of the entries. */
static QsExcess *
move_from_pairs(const QsGemm *gemm, int8_t *panel, QsExcess *entry)
{
  size_t width = gemm->kernels->products.width;

  for (size_t at = 0, end = n_weights(gemm); at < end; at += sizeof(Columns)) {
    Columns unsafe = find_unsafe(panel + at);
    for (size_t i = 0, lane = at / 4; has_any(unsafe) && i < 4; i++, lane++)
      if (unsafe[i])
        *entry++ = take_excess(panel + 4 * lane, lane / width, lane % width);
  }
  return entry;
}

static QsExcess *
move_from_groups(const QsGemm *gemm, int8_t *panel, QsExcess *entry)
{
  size_t width = gemm->kernels->products.width, n_quads = n_weights(gemm) / (4 * width);

  for (size_t quad = 1; quad < n_quads; quad += 2)
    for (size_t first = 0; first < width; first += 4) {
      int8_t *weights = panel + (quad * width + first) * 4;
      Columns unsafe = find_unsafe_groups(weights - 4 * width, 4 * width);
      for (size_t i = 0; has_any(unsafe) && i < 4; i++)
        if (unsafe[i]) {
          *entry = (QsExcess){(uint32_t)(first + i), (uint32_t)quad};
          memcpy(entry++->weights, weights + 4 * i, 4);
          memset(weights + 4 * i, 0, 4);
        }
    }
  return entry;
}

void
qs_gemm_move_excess(const QsGemm *gemm, void *packed, void *excess)
{
  Index *firsts = excess;
  QsExcess *entries = (QsExcess *)(firsts + n_panels(gemm) + 1);
  size_t panel_size = qs_gemm_panel_size(gemm);

  firsts[0] = 0;
  for (size_t panel = 0; panel < n_panels(gemm); panel++) {
    int8_t *weights = (int8_t *)packed + panel * panel_size;
    QsExcess *end = move_from_pairs(gemm, weights, entries + firsts[panel]);
    if (gemm->groups_pairs)
      end = move_from_groups(gemm, weights, end);
    firsts[panel + 1] = (size_t)(end - entries);
  }
}

const QsExcess *
qs_find_excess(const QsGemm *gemm, size_t panel, size_t *count)
{
  const Index *firsts = gemm->excess;

  *count = firsts[panel + 1] - firsts[panel];
  return (const QsExcess *)(firsts + n_panels(gemm) + 1) + firsts[panel];
}
