/* The points of labelled top-1 accuracy that are lost. */
#include "core/metrics/decisions.h"

#include <glib/gi18n-lib.h>

static gpointer
record(const QsJudgedSample *sample, GError **error)
{
  gint64 top;
  gsize n_classes;

  if (!qs_check_decisions(sample->expected, error))
    return NULL;

  gboolean is_single = qs_top_class(sample->expected, &top, &n_classes);
  if (is_single && (n_classes == 0 || (guint64)sample->label < n_classes))
    return qs_judge_decisions(sample, &sample->label);

  g_autofree char *shape = qs_shape_to_string(&((QsTensor *)sample->expected->pdata[0])->shape);
  if (is_single)
    qs_set_error(error, QS_ERROR_DATA,
                 _("There is a label %lld, but the first output (%s) has no such class"),
                 (long long)sample->label, shape);
  else
    qs_set_error(
        error, QS_ERROR_DATA,
        _("The first output (%s) holds several decisions, and a sample has one label; set a "
          "budget of agreement"),
        shape);
  return NULL;
}

static double
to_value(double loss)
{
  return 100 * loss;
}

static double
to_loss(double points)
{
  return points / 100;
}

const QsMetric qs_metric_drop = {
    .name = "drop",
    .title = N_("Labelled accuracy"),
    .flag = "max-drop",
    .placeholder = N_("POINTS"),
    .help = N_("Budget: loss of labelled accuracy"),
    .unit = N_("points"),
    /* Translators: short for points of accuracy, after a number. */
    .axis_unit = N_(" pt"),
    .symbol = "%",
    .n_decimals = 2,
    .as_value = N_("{number} points"),
    .as_score = N_("{number} points lost"),
    .as_budget = N_("{number} points less top-1 accuracy than {reference}"),
    .budget = {0, 100, .usual = 1, .step = 0.5, .takes = N_("points from 0 to 100")},
    .needs_labels = TRUE,
    .counts_events = TRUE,
    .record = record,
    .summarize = qs_summarize_mean,
    .to_value = to_value,
    .to_loss = to_loss,
    .margin = qs_top_margin,
};
