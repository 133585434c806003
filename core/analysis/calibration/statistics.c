#include "core/analysis/calibration/statistics.h"

#include "core/quantize/numerics/filters.h"
#include "core/runtime/view.h"

#include <float.h>
#include <math.h>

/* Counting a number takes ten times as long as comparing it. So of a large tensor only the tail,
 * where ranges end, is counted in full; of the rest, one number in STRIDE is, STRIDE times over. */
#define TAIL_SHARE (1 / 400.0)
#define STRIDE 31
#define MAX_FULLY_COUNTED 8192
#define BLOCK 32
/* Loops of this fixed length are vectorised. */
#define LANES 8

typedef struct {
  float *min, *max;
  float *sum, *square_sum; /* of the sample in hand */
  double *total, *square_total;
  gsize count;
  double n_numbers; /* in each channel */
} Channels;

struct QsStatistics {
  float min, max;
  int top;      /* the bin of the peak */
  gsize offset; /* of the first number to count, when not all are */
  guint64 counts[2][QS_HISTOGRAM_BINS];
  int channel_axis;
  Channels channels;
};

QsStatistics *
qs_statistics_new(int channel_axis)
{
  QsStatistics *statistics = g_new0(QsStatistics, 1);

  statistics->min = INFINITY;
  statistics->max = -INFINITY;
  statistics->channel_axis = channel_axis;
  return statistics;
}

void
qs_statistics_free(QsStatistics *statistics)
{
  if (!statistics)
    return;
  g_free(statistics->channels.min);
  g_free(statistics->channels.total);
  g_free(statistics);
}

/* Slides the bins down until @peak has the last one. */
static void
raise_top(QsStatistics *statistics, float peak)
{
  int shift = qs_magnitude_bin(MIN(peak, FLT_MAX)) - statistics->top;

  if (shift <= 0)
    return;
  statistics->top += shift;
  for (int sign = 0; sign < 2; sign++) {
    guint64 *counts = statistics->counts[sign];
    for (int bin = 1; bin < QS_HISTOGRAM_BINS; bin++) {
      counts[MAX(bin - shift, 0)] += counts[bin];
      counts[bin] = 0;
    }
  }
}

static inline void
count_number(QsStatistics *statistics, float number, guint weight)
{
  int bin = qs_magnitude_bin(number) - statistics->top + (QS_HISTOGRAM_BINS - 1);

  if (bin < QS_HISTOGRAM_BINS)
    statistics->counts[number < 0][MAX(bin, 0)] += weight;
}

/* The magnitude at which the tail of what is counted so far begins; 0 if nothing is. */
static float
find_tail(const QsStatistics *statistics)
{
  guint64 total = 0, beyond = 0;
  int bin = QS_HISTOGRAM_BINS;

  for (int i = 0; i < QS_HISTOGRAM_BINS; i++)
    total += statistics->counts[0][i] + statistics->counts[1][i];
  while (bin > 0 && (double)beyond <= TAIL_SHARE * (double)total) {
    bin--;
    beyond += statistics->counts[0][bin] + statistics->counts[1][bin];
  }
  return total > 0 ? qs_bin_edge(statistics->top - (QS_HISTOGRAM_BINS - 1) + bin + 1) : 0;
}

static inline gboolean
block_reaches(const float *numbers, float tail)
{
  int any = 0;

  for (gsize i = 0; i < BLOCK; i++)
    any |= fabsf(numbers[i]) >= tail;
  return any;
}

static void
count_numbers(QsStatistics *statistics, const float *numbers, gsize count, float tail)
{
  gsize next = statistics->offset;

  for (gsize first = 0; first < count; first += BLOCK) {
    if (first + BLOCK <= count && !block_reaches(numbers + first, tail))
      continue;
    for (gsize i = first; i < MIN(first + BLOCK, count); i++)
      if (fabsf(numbers[i]) >= tail)
        count_number(statistics, numbers[i], 1);
  }
  for (; tail > 0 && next < count; next += STRIDE)
    if (fabsf(numbers[next]) < tail)
      count_number(statistics, numbers[next], STRIDE);
  statistics->offset = (statistics->offset + 1) % STRIDE;
}

static void
add_to_histogram(QsStatistics *statistics, const float *numbers, gsize count, float min, float max)
{
  statistics->min = MIN(statistics->min, min);
  statistics->max = MAX(statistics->max, max);
  if (statistics->min > statistics->max)
    return;
  raise_top(statistics, MAX(-statistics->min, statistics->max));
  count_numbers(statistics, numbers, count, count > MAX_FULLY_COUNTED ? find_tail(statistics) : 0);
}

static inline __attribute__((always_inline)) void
add_lanes(const float *restrict numbers, gsize count, float *restrict min, float *restrict max,
          float *restrict sum, float *restrict square_sum)
{
  for (gsize i = 0; i < count; i++) {
    min[i] = numbers[i] < min[i] ? numbers[i] : min[i];
    max[i] = numbers[i] > max[i] ? numbers[i] : max[i];
    sum[i] += numbers[i];
    square_sum[i] += numbers[i] * numbers[i];
  }
}

/* One number for each channel. */
static void
add_row(const Channels *c, const float *numbers)
{
  gsize i = 0;

  for (; i + LANES <= c->count; i += LANES)
    add_lanes(numbers + i, LANES, c->min + i, c->max + i, c->sum + i, c->square_sum + i);
  add_lanes(numbers + i, c->count - i, c->min + i, c->max + i, c->sum + i, c->square_sum + i);
}

/* Many numbers for channel @i. */
static void
add_plane(const Channels *c, gsize i, const float *numbers, gsize count)
{
  float min[LANES], max[LANES], sum[LANES] = {0}, square_sum[LANES] = {0};

  for (gsize lane = 0; lane < LANES; lane++) {
    min[lane] = c->min[i];
    max[lane] = c->max[i];
  }
  for (; count >= LANES; count -= LANES, numbers += LANES)
    add_lanes(numbers, LANES, min, max, sum, square_sum);
  add_lanes(numbers, count, min, max, sum, square_sum);
  for (gsize lane = 0; lane < LANES; lane++) {
    c->min[i] = MIN(c->min[i], min[lane]);
    c->max[i] = MAX(c->max[i], max[lane]);
    c->sum[i] += sum[lane];
    c->square_sum[i] += square_sum[lane];
  }
}

static void
init_channels(Channels *c, gsize count)
{
  float *floats = g_new0(float, 4 * count);
  double *doubles = g_new0(double, 2 * count);

  *c = (Channels){floats,          floats + count, floats + 2 * count, floats + 3 * count, doubles,
                  doubles + count, count};
  for (gsize i = 0; i < count; i++) {
    c->min[i] = INFINITY;
    c->max[i] = -INFINITY;
  }
}

static void
add_to_channels(QsStatistics *statistics, const QsView *view, const float *numbers, gsize count)
{
  const QsShape *shape = view->shape;
  int axis = qs_shape_axis(shape, statistics->channel_axis);
  Channels *c = &statistics->channels;

  if (axis >= 0 && !c->min)
    init_channels(c, (gsize)shape->dims[axis]);
  if (axis < 0 || c->count != (gsize)shape->dims[axis]) {
    statistics->channel_axis = QS_NO_CHANNELS;
    return;
  }

  gsize inner = (gsize)qs_shape_count_range(shape, axis + 1, shape->rank);
  if (view->channels_last && shape->rank > 2 && axis > 0)
    inner = axis == 1 ? 1 : inner * (gsize)shape->dims[1];
  for (gsize first = 0; first < count; first += inner == 1 ? c->count : inner) {
    if (inner == 1)
      add_row(c, numbers + first);
    else
      add_plane(c, first / inner % c->count, numbers + first, inner);
  }

  for (gsize i = 0; i < c->count; i++) {
    c->total[i] += c->sum[i];
    c->square_total[i] += c->square_sum[i];
    c->sum[i] = c->square_sum[i] = 0;
  }
  c->n_numbers += (double)count / (double)c->count;
}

void
qs_statistics_add(QsStatistics *statistics, const QsView *view, float min, float max)
{
  gsize count = (gsize)MAX(qs_shape_count(view->shape), 0);
  g_autofree float *widened = view->dtype == QS_DTYPE_F32 ? NULL : g_new(float, count);

  if (count == 0)
    return;
  if (widened)
    qs_view_read(view, (QsEncoding){1}, view->channels_last, widened);

  const float *numbers = widened ? widened : view->data;
  add_to_histogram(statistics, numbers, count, min, max);
  if (statistics->channel_axis != QS_NO_CHANNELS)
    add_to_channels(statistics, view, numbers, count);
}

static void
store_channels(const Channels *c, QsRange *range)
{
  for (gsize i = 0; i < c->count; i++)
    if (!(c->square_total[i] / c->n_numbers <= FLT_MAX))
      return;

  range->n_channels = c->count;
  range->channels = g_new(QsChannelStats, c->count);
  for (gsize i = 0; i < c->count; i++)
    range->channels[i] = (QsChannelStats){c->min[i], c->max[i], (float)(c->total[i] / c->n_numbers),
                                          (float)(c->square_total[i] / c->n_numbers)};
}

QsRange *
qs_statistics_store(const QsStatistics *statistics, QsCalibration *calibration, const char *tensor)
{
  if (statistics->min > statistics->max)
    return NULL;

  /* Tensors that share a name share their extremes, and nothing else. */
  gboolean is_repeat = qs_calibration_find(calibration, tensor) != NULL;
  QsRange *range =
      qs_calibration_add(calibration, tensor, CLAMP(statistics->min, -FLT_MAX, FLT_MAX),
                         CLAMP(statistics->max, -FLT_MAX, FLT_MAX));
  if (is_repeat) {
    g_clear_pointer(&range->histogram, g_free);
    g_clear_pointer(&range->channels, g_free);
    range->n_channels = 0;
    return range;
  }

  range->histogram = g_new(float, 2 * QS_HISTOGRAM_BINS);
  for (int sign = 0; sign < 2; sign++)
    for (int bin = 0; bin < QS_HISTOGRAM_BINS; bin++)
      range->histogram[sign * QS_HISTOGRAM_BINS + bin] = (float)statistics->counts[sign][bin];
  if (statistics->channel_axis != QS_NO_CHANNELS)
    store_channels(&statistics->channels, range);
  return range;
}
