/* How far a model's outputs are from the expected ones, sample by sample: by a judge's metrics, and
 * always by SQNR. */
#pragma once

#include "core/metrics/judge.h"

/* What one metric says of a set of samples. */
typedef struct {
  const QsMetric *metric;
  double budget; /* NAN for none */
  double value;  /* in the metric's unit; NAN if no sample counted */
  double error;  /* its standard error, in that unit; NAN from a single sample */
  QsLoss loss;
  double origin; /* added to what to_value() gives; 0 unless the metric asks another program */
} QsReading;

/* Plain data. */
typedef struct {
  guint n_samples; /* 0 if it was not measured */
  double sqnr_db;  /* of the worst output that counts; see qs_worst_sqnr() */
  guint n_readings;
  QsReading readings[QS_MAX_METRICS]; /* in the order of the judge's criteria */
} QsScore;

typedef struct QsEvaluation QsEvaluation;

/* What an evaluation keeps beside the SQNRs. */
typedef enum {
  QS_KEEP_READINGS = 1 << 0,
  /* It is one of a sweep's many, so no metric runs the models, and no program is asked twice. */
  QS_KEEP_FELT = 1 << 1,
} QsKeeping;

/* Returns: (transfer full) */
QsEvaluation *qs_evaluation_new(QsJudge *judge, QsKeeping keeping);
void qs_evaluation_free(QsEvaluation *evaluation);
guint qs_evaluation_count(const QsEvaluation *evaluation);

/* Fails where a metric does not suit the outputs after all. */
gboolean qs_evaluation_add(QsEvaluation *evaluation, const QsJudgedSample *sample, GError **error);

/* Of all samples so far. Only a metric that asks another program can fail, and is slow. */
gboolean qs_evaluation_sum_up(QsEvaluation *evaluation, QsScore *score, const QsJob *job,
                              GError **error);
/* In dB: of the worst output that counts, and of the case's output @index. */
double qs_evaluation_sqnr(const QsEvaluation *evaluation);
double qs_evaluation_output_sqnr(const QsEvaluation *evaluation, guint index);
/* The mean of what the judge's metric @index feels; see QsMetric. */
double qs_evaluation_felt(const QsEvaluation *evaluation, guint index);

/* What users see for a @loss on the reading's samples. */
double qs_reading_value_of(const QsReading *reading, double loss);
/* The loss that just keeps its budget; INFINITY without one. */
double qs_reading_max_loss(const QsReading *reading);
/* Whether a @loss, or else the counted one, keeps its budget. */
gboolean qs_reading_allows(const QsReading *reading, double loss);
gboolean qs_reading_keeps_budget(const QsReading *reading);
gboolean qs_score_keeps_budgets(const QsScore *score);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsEvaluation, qs_evaluation_free)
