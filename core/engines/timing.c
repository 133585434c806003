#include "core/engines/timing.h"

#include <stdlib.h>

static int
compare_doubles(const void *a, const void *b)
{
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double
quantile(const double *sorted, gsize count, double share)
{
  double place = share * (double)(count - 1);
  gsize below = (gsize)place;

  return sorted[below] +
         (place - (double)below) * (sorted[MIN(below + 1, count - 1)] - sorted[below]);
}

QsSummary
qs_summarize(double *numbers, gsize count)
{
  qsort(numbers, count, sizeof *numbers, compare_doubles);
  return (QsSummary){quantile(numbers, count, 0.5),
                     (quantile(numbers, count, 0.75) - quantile(numbers, count, 0.25)) / 2};
}
