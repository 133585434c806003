/* Runs a candidate on a stretch of the tuner's samples, for as long as its verdict is open. */
#pragma once

#include "core/analysis/search/sample-split.h"
#include "core/metrics/evaluation.h"

/* When a run may end before its last sample. */
typedef enum {
  QS_END_NEVER,
  QS_END_ON_MISS,
  QS_END_ON_VERDICT,
} QsEnding;

typedef struct {
  QsSampleSplit *split;
  QsRunner *runner;         /* (nullable): NULL to run @session */
  QsEngineSession *session; /* (nullable) */
  /* (nullable): the reference in that engine. Two right executions of a quantized model differ by
   * much, so a sample is judged by the nearer of them. */
  QsEngineSession *other_reference;
  QsEnding ending;
  const char *stage;
} QsTrialRun;

/* Brings @evaluation, which is of the split's samples from @first on, up to @end. */
gboolean qs_trial_run_samples(const QsTrialRun *run, QsEvaluation *evaluation, guint first,
                              guint end, const QsJob *job, GError **error);

/* Of all its samples. */
QsLoss qs_evaluation_sum_up(const QsEvaluation *evaluation);
/* The most that the expected loss may be. */
double qs_tune_max_loss(const QsTuneOptions *options);
gboolean qs_tune_allows(const QsTuneOptions *options, double counted_loss);
