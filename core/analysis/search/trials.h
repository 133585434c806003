/* The configs that the tuner has run, and how they did. */
#pragma once

#include "core/analysis/search/sample-split.h"
#include "core/analysis/search/search-space.h"
#include "core/metrics/evaluation.h"

typedef struct {
  QsCandidate *candidate;
  double cost;
  double loss;            /* that it can be counted on to stay within, by the samples so far */
  double predicted_noise; /* for the search to fill in; else NAN */
  QsEvaluation *searched;
  QsEvaluation *held_out;
} QsTrial;

typedef struct {
  const QsTuneOptions *options;
  QsSampleSplit *split;
  QsSearchSpace *space;
  GPtrArray *all; /* of QsTrial, by index */
  double max_loss;
  gboolean was_misled; /* a run that ended early missed the samples that break the budget */
} QsTrials;

/* @split and @space must outlive it. Returns: (transfer full) */
QsTrials *qs_trials_new(QsSampleSplit *split, QsSearchSpace *space);
void qs_trials_free(QsTrials *trials);

/* Runs @config on the searched samples, until the verdict is clear. A config that was tried is not
 * run again. Returns: (transfer none) */
QsTrial *qs_trials_try(QsTrials *trials, const QsConfig *config, const QsJob *job, GError **error);
/* Runs it on all other samples. While it is not known to miss the budget, a clear miss ends that
 * early; so it keeps the budget only by every sample. */
gboolean qs_trials_check(QsTrials *trials, QsTrial *trial, const QsJob *job, GError **error);

gboolean qs_trial_has_run_all(const QsTrials *trials, const QsTrial *trial);

/* The cheapest one that keeps the budget, else the closest. Returns: (nullable) (transfer none) */
QsTrial *qs_trials_best(const QsTrials *trials);
