#include "core/quantize/numerics/methods.h"

#include <math.h>

#define BINS QS_HISTOGRAM_BINS
#define N_STEPS 255
#define MSE_ROUNDS 3
/* Entropy compares distributions on even bins, and tries every so many of them as the end. */
#define EVEN_BINS 2048
#define ENTROPY_STRIDE 16
/* A bin is a spike when it is this much denser than most of those so far around it. */
#define SPIKE_RATIO 1.25
#define SPIKE_REACH 8

/* The magnitudes on one side of zero. */
typedef struct {
  double counts[BINS];
  double edges[BINS + 1]; /* never above the peak */
  double peak;
} Side;

/* What lies beyond @peak gets bins of no width there. */
static void
read_side(const QsRange *range, int sign, double peak, Side *side)
{
  int bottom = qs_magnitude_bin(MAX(-range->min, range->max)) - (BINS - 1);

  side->peak = peak;
  side->edges[0] = 0;
  for (int bin = 0; bin < BINS; bin++) {
    side->counts[bin] = MAX(range->histogram[sign * BINS + bin], 0);
    side->edges[bin + 1] = MIN(qs_bin_edge(bottom + bin + 1), peak);
  }
}

static double
centre(const Side *side, int bin)
{
  return (side->edges[bin] + side->edges[bin + 1]) / 2;
}

/* The magnitude that @n_beyond numbers exceed. */
static double
find_quantile(const Side *side, double n_beyond)
{
  for (int bin = BINS; bin-- > 0; n_beyond -= side->counts[bin]) {
    double width = side->edges[bin + 1] - side->edges[bin];
    if (side->counts[bin] > n_beyond)
      return side->edges[bin + 1] - width * n_beyond / side->counts[bin];
  }
  return 0;
}

/* Each end leaves out as many numbers as the percentile does. */
static void
clip_by_percentile(const Side sides[2], double percentile, double ends[2])
{
  double total = 0;

  for (int bin = 0; bin < BINS; bin++)
    total += sides[0].counts[bin] + sides[1].counts[bin];
  for (int sign = 0; percentile < 100 && sign < 2; sign++)
    ends[sign] = find_quantile(&sides[sign], total * (1 - percentile / 100));
}

/* For each edge, the count, sum and sum of squares of the magnitudes beyond it. */
typedef struct {
  double count[BINS + 1], sum[BINS + 1], squares[BINS + 1];
} Tails;

static void
sum_tails(const Side *side, Tails *tails)
{
  tails->count[BINS] = tails->sum[BINS] = tails->squares[BINS] = 0;
  for (int bin = BINS; bin-- > 0;) {
    double x = centre(side, bin), count = side->counts[bin];
    tails->count[bin] = tails->count[bin + 1] + count;
    tails->sum[bin] = tails->sum[bin + 1] + count * x;
    tails->squares[bin] = tails->squares[bin + 1] + count * x * x;
  }
}

/* The squared error of a side that ends at edge @end: numbers beyond it are clipped, those under
 * half a step become zero, and the others are rounded. */
static double
squared_error(const Side *side, const Tails *tails, int end, double step)
{
  double edge = side->edges[end];
  int first = 0;

  for (int jump = BINS / 2; jump > 0; jump /= 2)
    first += first + jump <= end && side->edges[first + jump] <= step / 2 ? jump : 0;
  return (tails->squares[end] - 2 * edge * tails->sum[end] + edge * edge * tails->count[end]) +
         (tails->squares[0] - tails->squares[first]) +
         (tails->count[first] - tails->count[end]) * step * step / 12;
}

/* Moves each end in turn to where the error is least. */
static void
clip_by_mse(const Side sides[2], double ends[2])
{
  Tails tails[2];
  int best[2] = {BINS, BINS};

  sum_tails(&sides[0], &tails[0]);
  sum_tails(&sides[1], &tails[1]);
  for (int turn = 0; turn < 2 * MSE_ROUNDS; turn++) {
    int own = turn % 2, other = 1 - own;
    double least = INFINITY;
    for (int end = BINS; end > 0; end--) {
      double step = (sides[own].edges[end] + sides[other].edges[best[other]]) / N_STEPS;
      double error = squared_error(&sides[own], &tails[own], end, step) +
                     squared_error(&sides[other], &tails[other], best[other], step);
      if (error < least) {
        least = error;
        best[own] = end;
      }
    }
    ends[own] = sides[own].edges[best[own]];
  }
}

static double
density(const Side *side, int bin)
{
  double width = side->edges[bin + 1] - side->edges[bin];

  return width > 0 ? side->counts[bin] / width : 0;
}

/* A blank background gives one number over and over. Rounding leaves that as it is, yet the
 * divergence counts it as smeared, and would cut most of the range to keep it sharp. */
static double
count_without_spike(const Side *side, int bin)
{
  int first = MAX(bin - SPIKE_REACH, 1), end = MIN(bin + SPIKE_REACH + 1, BINS);
  double own = density(side, bin), median = INFINITY;

  for (int i = first; i < end; i++) {
    int n_denser = 0;
    for (int k = first; k < end; k++)
      n_denser += density(side, k) > density(side, i);
    if (2 * n_denser < end - first)
      median = MIN(median, density(side, i));
  }
  return side->counts[bin] * (median > 0 && own > SPIKE_RATIO * median ? median / own : 1);
}

/* Spreads a side's counts over even bins of @width. Zeros are exact at any scale, and left out. */
static void
add_to_even_bins(const Side *side, double width, double *even)
{
  for (int bin = 1; bin < BINS && side->peak > 0; bin++) {
    double from = side->edges[bin] / width, to = side->edges[bin + 1] / width;
    double count = count_without_spike(side, bin);
    if (to <= from)
      even[MIN((int)from, EVEN_BINS - 1)] += count;
    for (int i = (int)from; to > from && i < MIN(to, EVEN_BINS); i++)
      even[i] += count * (MIN(to, i + 1) - MAX(from, i)) / (to - from);
  }
}

/* The Kullback-Leibler divergence between the first @end bins, with all others clipped into the
 * last, and the same bins merged into @n_levels. */
static double
measure_divergence(const double *even, int end, int n_levels, double total)
{
  double kept = 0, divergence = 0;

  for (int i = 0; i < end; i++)
    kept += even[i];
  for (int level = 0; level < n_levels; level++) {
    int from = level * end / n_levels, to = (level + 1) * end / n_levels, n_used = 0;
    double merged = 0;
    for (int i = from; i < to; i++) {
      merged += even[i];
      n_used += even[i] > 0;
    }
    for (int i = from; i < to; i++) {
      double p = (even[i] + (i == end - 1 ? total - kept : 0)) / total;
      if (p > 1e-12)
        divergence += n_used > 0 ? p * log(p / (merged / n_used / kept)) : INFINITY;
    }
  }
  return divergence;
}

static void
clip_by_entropy(const Side sides[2], double ends[2])
{
  g_autofree double *even = g_new0(double, EVEN_BINS);
  double width = MAX(sides[0].peak, sides[1].peak) / EVEN_BINS, total = 0, least = INFINITY;

  add_to_even_bins(&sides[0], width, even);
  add_to_even_bins(&sides[1], width, even);
  for (int i = 0; i < EVEN_BINS; i++)
    total += even[i];
  for (int end = EVEN_BINS; total > 0 && end > N_STEPS; end -= ENTROPY_STRIDE) {
    double limit = end * width, high = MIN(limit, sides[0].peak), low = MIN(limit, sides[1].peak);
    double divergence = measure_divergence(even, end, (int)(N_STEPS * limit / (high + low)), total);
    if (divergence < least) {
      least = divergence;
      ends[0] = high;
      ends[1] = low;
    }
  }
}

QsInterval
qs_choose_interval(const QsRange *range, QsInterval useful, QsCalibrationMethod method,
                   double percentile)
{
  double ends[2] = {CLAMP(range->max, 0, useful.high), -CLAMP(range->min, useful.low, 0)};
  QsInterval whole = {(float)-ends[1], (float)ends[0]};

  if (!range->histogram || method == QS_METHOD_MINMAX || ends[0] + ends[1] == 0)
    return whole;

  g_autofree Side *sides = g_new(Side, 2);
  read_side(range, 0, ends[0], &sides[0]);
  read_side(range, 1, ends[1], &sides[1]);
  if (method == QS_METHOD_PERCENTILE)
    clip_by_percentile(sides, percentile, ends);
  else if (method == QS_METHOD_ENTROPY)
    clip_by_entropy(sides, ends);
  else
    clip_by_mse(sides, ends);
  /* In a sparse tensor, a percentile may find nothing but zeros. */
  return MAX(ends[0], ends[1]) > MAX(sides[0].edges[1], sides[1].edges[1])
             ? (QsInterval){(float)-ends[1], (float)ends[0]}
             : whole;
}
