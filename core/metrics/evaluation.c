#include "core/metrics/evaluation.h"

#include <math.h>

/* Budgets such as 99% are not exact in binary. */
#define ROUNDING 1e-9

struct QsEvaluation {
  QsJudge *judge;
  QsKeeping keeping;
  guint count;
  QsOutputError *errors;              /* for each output that counts */
  GPtrArray *records[QS_MAX_METRICS]; /* for each metric, of each sample */
  double felt[QS_MAX_METRICS];        /* sums */
  QsScore score;                      /* the latest */
};

QsEvaluation *
qs_evaluation_new(QsJudge *judge, QsKeeping keeping)
{
  QsEvaluation *self = g_new0(QsEvaluation, 1);

  self->judge = qs_judge_ref(judge);
  self->keeping = keeping;
  self->errors = g_new0(QsOutputError, judge->judged.n_outputs + 1);
  for (guint i = 0; i < judge->criteria.count; i++) {
    GDestroyNotify free_record = judge->criteria.items[i].metric->free_record;
    self->records[i] = g_ptr_array_new_with_free_func(free_record ? free_record : g_free);
  }
  return self;
}

void
qs_evaluation_free(QsEvaluation *self)
{
  for (guint i = 0; i < self->judge->criteria.count; i++)
    g_ptr_array_unref(self->records[i]);
  g_free(self->errors);
  qs_judge_unref(self->judge);
  g_free(self);
}

guint
qs_evaluation_count(const QsEvaluation *self)
{
  return self->count;
}

static gboolean
add_for_metric(QsEvaluation *self, guint index, const QsJudgedSample *sample, GError **error)
{
  const QsMetric *metric = self->judge->criteria.items[index].metric;

  if ((self->keeping & QS_KEEP_FELT) && metric->feel) {
    double felt = metric->feel(sample);
    self->felt[index] += isnan(felt) ? INFINITY : felt;
  }
  if (!(self->keeping & QS_KEEP_READINGS) ||
      ((self->keeping & QS_KEEP_FELT) && metric->runs_models))
    return TRUE;

  gpointer record = metric->record(sample, error);
  if (record)
    g_ptr_array_add(self->records[index], record);
  return record != NULL;
}

gboolean
qs_evaluation_add(QsEvaluation *self, const QsJudgedSample *given, GError **error)
{
  const QsCase *judged = &self->judge->judged;
  g_autofree QsOutputError *errors = g_new0(QsOutputError, judged->n_outputs + 1);
  QsJudgedSample sample = *given;

  for (guint i = 0; i < judged->n_outputs; i++) {
    guint output = judged->outputs[i];
    self->errors[i].compared |= qs_add_output_error(&errors[i], sample.actual->pdata[output],
                                                    sample.expected->pdata[output]);
    self->errors[i].sums.signal += errors[i].sums.signal;
    self->errors[i].sums.noise += errors[i].sums.noise;
  }
  sample.judged = judged;
  sample.errors = errors;
  for (guint i = 0; i < self->judge->criteria.count; i++) {
    sample.state = self->judge->states[i];
    if (!add_for_metric(self, i, &sample, error))
      return FALSE;
  }
  self->count++;
  return TRUE;
}

/* The loss is how far the number falls short of the reference's own. Where that has none, any
 * number above the budget gives the search a scale. */
static void
settle_origin(QsReading *reading)
{
  QsLoss *loss = &reading->loss;

  if (isfinite(loss->reference_figure))
    reading->origin = loss->reference_figure;
  else if (!isnan(reading->budget))
    reading->origin = reading->budget + fmax(fabs(reading->budget), 1);
  loss->counted = loss->expected = isnan(loss->figure) ? INFINITY : reading->origin - loss->figure;
}

static gboolean
read_metric(const QsEvaluation *self, guint index, QsReading *reading, const QsJob *job,
            GError **error)
{
  const QsCriterion *criterion = &self->judge->criteria.items[index];
  const QsMetric *metric = criterion->metric;
  const GPtrArray *records = self->records[index];
  QsLoss *loss = &reading->loss;

  *reading = (QsReading){metric, criterion->budget, NAN, NAN};
  if (records->len == 0)
    return TRUE;
  if (!metric->ask)
    *loss = metric->summarize(records->pdata, records->len);
  else if (metric->ask(self->judge->states[index], records->pdata, records->len,
                       !(self->keeping & QS_KEEP_FELT), loss, job, error))
    settle_origin(reading);
  else
    return FALSE;
  if (isnan(loss->counted))
    return TRUE;
  reading->value = metric->ask ? loss->figure : metric->to_value(loss->counted);
  if (self->count > 1 && isfinite(reading->value))
    reading->error =
        fabs(qs_reading_value_of(reading, loss->counted + loss->error) - reading->value);
  return TRUE;
}

gboolean
qs_evaluation_sum_up(QsEvaluation *self, QsScore *score, const QsJob *job, GError **error)
{
  if (self->count == 0 || self->score.n_samples != self->count) {
    QsScore made = {self->count, qs_evaluation_sqnr(self), self->judge->criteria.count};
    for (guint i = 0; i < made.n_readings; i++)
      if (!read_metric(self, i, &made.readings[i], job, error))
        return FALSE;
    self->score = made;
  }
  *score = self->score;
  return TRUE;
}

double
qs_evaluation_sqnr(const QsEvaluation *self)
{
  return qs_worst_sqnr(self->errors, self->judge->judged.n_outputs);
}

double
qs_evaluation_output_sqnr(const QsEvaluation *self, guint index)
{
  return qs_worst_sqnr(&self->errors[index], 1);
}

double
qs_evaluation_felt(const QsEvaluation *self, guint index)
{
  if (self->judge->criteria.items[index].metric->feel)
    return self->felt[index] / MAX(self->count, 1);
  return qs_metric_sqnr.to_loss(qs_evaluation_sqnr(self));
}

double
qs_reading_value_of(const QsReading *reading, double loss)
{
  return reading->origin + reading->metric->to_value(loss);
}

double
qs_reading_max_loss(const QsReading *reading)
{
  return isnan(reading->budget) ? INFINITY
                                : reading->metric->to_loss(reading->budget - reading->origin);
}

gboolean
qs_reading_allows(const QsReading *reading, double loss)
{
  double max_loss = qs_reading_max_loss(reading);

  return isnan(reading->budget) || loss <= max_loss + fabs(max_loss) * ROUNDING;
}

gboolean
qs_reading_keeps_budget(const QsReading *reading)
{
  return qs_reading_allows(reading, reading->loss.counted);
}

gboolean
qs_score_keeps_budgets(const QsScore *score)
{
  for (guint i = 0; score->n_samples > 0 && i < score->n_readings; i++)
    if (!qs_reading_keeps_budget(&score->readings[i]))
      return FALSE;
  return TRUE;
}
