/* The percentage of top-1 classes, tokens or pixels that are the reference's. */
#include "core/metrics/decisions.h"

#include <float.h>
#include <glib/gi18n-lib.h>

static gpointer
record(const QsJudgedSample *sample, GError **error)
{
  return qs_judge_decisions(sample, sample->state, NULL);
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
    .fit = qs_fit_classes,
    .record = record,
    .summarize = qs_summarize_mean,
    .to_value = qs_percent_kept,
    .to_loss = qs_share_lost,
    .feel = qs_feel_decisions,
    .margin = qs_top_margin,
};
