/* The summary of a metric whose loss is a mean over the samples. */
#include "core/metrics/metric.h"

#include <math.h>

QsLoss
qs_summarize_mean(const gpointer *records, guint count)
{
  double counted = 0, sum = 0, squares = 0;

  for (guint i = 0; i < count; i++) {
    const QsSampleLoss *loss = records[i];
    counted += loss->counted;
    sum += loss->expected;
    squares += loss->expected * loss->expected;
  }
  return (QsLoss){count, counted / count, sum / count,
                  sqrt(fmax(squares - sum * sum / count, 0) / MAX(count - 1, 1) / count)};
}
