/* Signal over noise, of the worst output. */
#include "core/metrics/metric.h"

#include <glib/gi18n-lib.h>
#include <math.h>

typedef struct {
  guint n_outputs;
  QsErrorSums sums[];
} Record;

static gpointer
record(const QsJudgedSample *sample, GError **error)
{
  Record *made = g_malloc(sizeof *made + sample->judged->n_outputs * sizeof *made->sums);

  made->n_outputs = sample->judged->n_outputs;
  for (guint i = 0; i < made->n_outputs; i++)
    made->sums[i] = sample->errors[i].sums;
  return made;
}

static double
to_value(double loss)
{
  return qs_sqnr(&(QsErrorSums){1, loss});
}

static double
to_loss(double decibels)
{
  return pow(10, -decibels / 10);
}

static QsLoss
summarize_output(const gpointer *records, guint count, guint output)
{
  QsErrorSums total = {0};
  double squares = 0;

  for (guint i = 0; i < count; i++) {
    total.signal += ((const Record *)records[i])->sums[output].signal;
    total.noise += ((const Record *)records[i])->sums[output].noise;
  }

  double ratio = to_loss(qs_sqnr(&total));
  if (!isfinite(ratio) || total.signal == 0)
    return (QsLoss){count, ratio, ratio};
  for (guint i = 0; i < count; i++) {
    const QsErrorSums *sums = &((const Record *)records[i])->sums[output];
    squares += pow(sums->noise - ratio * sums->signal, 2);
  }
  return (QsLoss){count, ratio, ratio, sqrt(squares * count / MAX(count - 1, 1)) / total.signal};
}

static QsLoss
summarize(const gpointer *records, guint count)
{
  QsLoss worst = {count};

  for (guint i = 0; i < ((const Record *)records[0])->n_outputs; i++) {
    QsLoss loss = summarize_output(records, count, i);
    worst = loss.counted > worst.counted ? loss : worst;
  }
  return worst;
}

const QsMetric qs_metric_sqnr = {
    .name = "sqnr",
    .title = N_("SQNR of the output"),
    .flag = "min-sqnr",
    .placeholder = N_("DB"),
    .help = N_("Budget: the outputs’ SQNR"),
    .unit = "dB",
    .axis_unit = " dB",
    .symbol = "dB",
    .n_decimals = 1,
    .higher_is_better = TRUE,
    .headroom = 30,
    .as_value = N_("{number} dB"),
    .as_score = N_("{number} dB"),
    .as_budget = N_("an SQNR of {number} dB against {reference}"),
    .budget = {-INFINITY, INFINITY, .usual = 30, .step = 0.5, .takes = N_("decibels")},
    .record = record,
    .summarize = summarize,
    .to_value = to_value,
    .to_loss = to_loss,
};
