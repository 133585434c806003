#include "core/analysis/calibration/outliers.h"

#include <math.h>
#include <stdlib.h>

/* One sample that is this many times the next would take two of the eight bits from all others. */
#define LEAST_GAP 4.0
/* Among fewer samples, a wide gap is more often chance. */
#define MANY_SAMPLES 16.0
/* More than one sample in so many is a kind of input, and no slip. */
#define LARGEST_SHARE 8

static int
compare_descending(const void *first, const void *second)
{
  float a = *(const float *)first, b = *(const float *)second;

  return (a < b) - (a > b);
}

void
qs_mark_outliers(const float *peaks, guint count, gboolean *is_far)
{
  if (count < 3)
    return;

  g_autofree float *sorted = g_memdup2(peaks, count * sizeof *peaks);
  qsort(sorted, count, sizeof *sorted, compare_descending);

  /* In a tensor that is mostly silent, the rare event is the signal. */
  double typical = sorted[count / 2];
  for (guint n_far = MAX(count / LARGEST_SHARE, 1); typical > 0 && n_far > 0; n_far--) {
    double rest = sorted[n_far];
    /* The gap must be the wider, the more samples lie beyond it and the more the rest spread. */
    double gap = fmax(LEAST_GAP * fmax(MANY_SAMPLES / count, 1), rest / typical) * sqrt(n_far);
    if (sorted[n_far - 1] > gap * rest) {
      for (guint i = 0; i < count; i++)
        is_far[i] |= peaks[i] > rest;
      return;
    }
  }
}
