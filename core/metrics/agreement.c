/* The percentage of top-1 classes that are the reference's. */
#include "core/metrics/decisions.h"

#include <float.h>
#include <glib/gi18n-lib.h>
#include <math.h>

static gpointer
record(const QsJudgedSample *sample, GError **error)
{
  return qs_check_decisions(sample->expected, error) ? qs_judge_decisions(sample, NULL) : NULL;
}

static double
to_value(double loss)
{
  return fmax(100 - 100 * loss, 0);
}

static double
to_loss(double percent)
{
  return (100 - percent) / 100;
}

const QsMetric qs_metric_agreement = {
    .name = "agreement",
    .title = N_("Top-1 agreement"),
    .flag = "min-agreement",
    .placeholder = N_("PERCENT"),
    .help = N_("Budget: top-1 agreement"),
    .unit = "%",
    .axis_unit = "%",
    .symbol = "%",
    .n_decimals = 2,
    .higher_is_better = TRUE,
    .as_value = N_("{number}%"),
    /* xgettext:no-c-format */
    .as_score = N_("{number}% agreement"),
    /* xgettext:no-c-format */
    .as_budget = N_("{number}% top-1 agreement with {reference}"),
    /* 0.99 would be read as 0.99%, and ruin the model in silence. */
    .budget = {1 + DBL_EPSILON, 100, .usual = 99, .step = 0.5,
               .takes = N_("a percentage above 1, such as 99")},
    .counts_events = TRUE,
    .only_adds_up = TRUE,
    .record = record,
    .summarize = qs_summarize_mean,
    .to_value = to_value,
    .to_loss = to_loss,
    .margin = qs_top_margin,
};
