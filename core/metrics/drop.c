/* The points of labelled top-1 accuracy that are lost. */
#include "core/metrics/decisions.h"

#include <glib/gi18n-lib.h>

static gboolean
fit(const QsCase *judged, gpointer *state, GError **error)
{
  return qs_fit_classes(judged, state, error) &&
         (qs_samples_have_labels(judged->samples) ||
          QS_FAIL(error, QS_ERROR_DATA, _("It needs samples with labels.")));
}

static gpointer
record(const QsJudgedSample *sample, GError **error)
{
  const QsClassOutput *output = sample->state;
  gint64 top, label = qs_samples_label(sample->samples, sample->index);
  gsize n_classes;
  gboolean is_single = qs_top_class(output, sample->expected, &top, &n_classes);

  if (is_single && (n_classes == 0 || (guint64)label < n_classes || sample->ignores_labels))
    return qs_judge_decisions(sample, output, sample->ignores_labels ? &top : &label);

  const QsValue *value = sample->judged->model->graph->outputs->pdata[output->output];
  g_autofree char *shape =
      qs_shape_to_string(&((QsTensor *)sample->expected->pdata[output->output])->shape);
  if (is_single)
    return QS_FAIL_NULL(error, QS_ERROR_DATA,
                        _("There is a label %lld, but the output “%s” (%s) has no such class"),
                        (long long)label, value->name, shape);
  return QS_FAIL_NULL(error, QS_ERROR_DATA,
                      _("The output “%s” (%s) holds several decisions, and a sample has one "
                        "label; set a budget of agreement"),
                      value->name, shape);
}

static QsLoss
summarize(const gpointer *records, guint count)
{
  QsLoss loss = qs_summarize_mean(records, count);

  loss.figure = 100 * (loss.reference_figure - loss.counted);
  loss.reference_figure *= 100;
  return loss;
}

const QsMetric qs_metric_drop = {
    .name = "drop",
    .title = N_("Loss of labelled accuracy"),
    .flag = "max-drop",
    .placeholder = N_("POINTS"),
    .help = N_("Budget: loss of labelled accuracy"),
    .figure = "accuracy",
    /* xgettext:no-c-format */
    .as_figure = N_("{number}% right"),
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
    .fit = fit,
    .record = record,
    .summarize = summarize,
    .to_value = qs_points_lost,
    .to_loss = qs_share_of_points,
    .feel = qs_feel_decisions,
    .margin = qs_top_margin,
};
