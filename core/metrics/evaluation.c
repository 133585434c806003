#include "core/metrics/evaluation.h"

/* Of the standard error, between what is expected and what is assured. */
#define MARGIN 1.0

struct QsEvaluation {
  const QsMetric *metric;
  GPtrArray *records; /* the metric's, for each sample */
  GPtrArray *noise;   /* the SQNR's */
};

QsEvaluation *
qs_evaluation_new(const QsMetric *metric)
{
  QsEvaluation *evaluation = g_new(QsEvaluation, 1);

  *evaluation = (QsEvaluation){metric, g_ptr_array_new_with_free_func(g_free),
                               g_ptr_array_new_with_free_func(g_free)};
  return evaluation;
}

void
qs_evaluation_free(QsEvaluation *evaluation)
{
  g_ptr_array_unref(evaluation->noise);
  g_ptr_array_unref(evaluation->records);
  g_free(evaluation);
}

guint
qs_evaluation_count(const QsEvaluation *evaluation)
{
  return evaluation->records->len;
}

gboolean
qs_evaluation_add(QsEvaluation *evaluation, const GPtrArray *actual, const GPtrArray *expected,
                  gint64 label, GError **error)
{
  g_autofree QsOutputError *errors = g_new0(QsOutputError, expected->len + 1);
  const QsJudgedSample sample = {actual, expected, errors, label};

  for (guint i = 0; i < expected->len; i++)
    qs_add_output_error(&errors[i], actual->pdata[i], expected->pdata[i]);

  gpointer record = evaluation->metric->record(&sample, error);
  if (!record)
    return FALSE;
  g_ptr_array_add(evaluation->records, record);
  g_ptr_array_add(evaluation->noise, qs_metric_sqnr.record(&sample, NULL));
  return TRUE;
}

QsLoss
qs_evaluation_loss(const QsEvaluation *evaluation, guint first, guint end)
{
  return first < end
             ? evaluation->metric->summarize(evaluation->records->pdata + first, end - first)
             : (QsLoss){0};
}

double
qs_evaluation_sqnr(const QsEvaluation *evaluation)
{
  const GPtrArray *noise = evaluation->noise;

  return qs_metric_sqnr.to_value(
      noise->len > 0 ? qs_metric_sqnr.summarize(noise->pdata, noise->len).counted : 0);
}

double
qs_loss_assured(const QsLoss *loss)
{
  return loss->expected + MARGIN * loss->error;
}
