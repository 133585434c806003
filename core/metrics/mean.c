/* The summary of a metric whose loss is a weighted mean over the samples. */
#include "core/metrics/metric.h"

#include <glib/gi18n-lib.h>
#include <math.h>

QsSampleLoss *
qs_sample_loss_new_mean(QsSampleLoss sum)
{
  double weight = sum.weight > 0 ? sum.weight : 1;
  const QsSampleLoss mean = {isnan(sum.counted) ? INFINITY : sum.counted / weight,
                             isnan(sum.expected) ? INFINITY : sum.expected / weight, sum.weight,
                             sum.reference_figure / weight};

  return g_memdup2(&mean, sizeof mean);
}

/* The tokens of one sample go together, so the error comes from how the samples differ. */
QsLoss
qs_summarize_mean(const gpointer *records, guint count)
{
  QsLoss loss = {count};
  double squares = 0, n_counting = 0;

  for (guint i = 0; i < count; i++) {
    const QsSampleLoss *one = records[i];
    loss.counted += one->weight * one->counted;
    loss.expected += one->weight * one->expected;
    loss.reference_figure += one->weight * one->reference_figure;
    loss.n_events += one->weight;
    n_counting += one->weight > 0;
  }
  if (n_counting == 0)
    loss.doubt =
        N_("Some of the samples had nothing for the metric to judge. Give more, or longer ones.");
  loss.counted /= loss.n_events;
  loss.expected /= loss.n_events;
  loss.reference_figure /= loss.n_events;
  for (guint i = 0; isfinite(loss.expected) && i < count; i++) {
    const QsSampleLoss *one = records[i];
    squares += pow(one->weight * (one->expected - loss.expected), 2);
  }
  loss.error = n_counting > 1 ? sqrt(squares * n_counting / (n_counting - 1)) / loss.n_events : 0;
  return loss;
}

double
qs_percent_kept(double share_lost)
{
  return share_lost > 1 ? 0 : 100 - 100 * share_lost;
}

double
qs_share_lost(double percent_kept)
{
  return (100 - percent_kept) / 100;
}

double
qs_points_lost(double share)
{
  return 100 * share;
}

double
qs_share_of_points(double points)
{
  return points / 100;
}
