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

/* How a candidate did on the searched or the held-out samples. */
typedef struct {
  QsEvaluation *evaluation;
  QsScore score; /* as of the end of the last run */
} QsTrialPart;

/* Brings @part, which is of the split's samples from @first on, up to @end. */
gboolean qs_trial_run_samples(const QsTrialRun *run, QsTrialPart *part, guint first, guint end,
                              const QsJob *job, GError **error);

/* A @loss as a multiple of the most that the reading's budget lets other samples lose, so that
 * those of several metrics compare. */
double qs_tune_excess(const QsReading *reading, double loss);
