/* The configs that the tuner has run, and how they did. */
#pragma once

#include "core/analysis/search/finalists.h"
#include "core/analysis/search/search-space.h"
#include "core/analysis/search/trial-run.h"

typedef struct {
  QsCandidate *candidate;
  QsPrice price;
  QsRace race;            /* against the start; zero until it is timed */
  gboolean has_raced_out; /* that is good enough to promise */
  gboolean is_checked;    /* on every sample */
  /* The loss that it can be counted on to stay within, by the samples so far, as a multiple of what
   * the budget allows: for each metric, and the largest. */
  double excesses[QS_MAX_METRICS];
  double loss;
  double predicted_noise; /* for the search to fill in; else NAN */
  QsTrialPart searched;
  QsTrialPart held_out;
} QsTrial;

typedef struct {
  const QsTuneOptions *options;
  QsSampleSplit *split;
  QsSearchSpace *space;
  QsEngine *engine;
  QsFinalists *finalists; /* (nullable): NULL where prices are all that there is */
  GPtrArray *all;         /* of QsTrial, by index; the first is the start */
  gboolean was_misled;    /* a run that ended early missed the samples that break the budget */
} QsTrials;

/* The arguments must outlive it. Returns: (transfer full) */
QsTrials *qs_trials_new(QsSampleSplit *split, QsSearchSpace *space, QsEngine *engine,
                        QsFinalists *finalists);
void qs_trials_free(QsTrials *trials);

/* Runs @config on the searched samples, until the verdict is clear. A config that was tried is not
 * run again. Returns: (transfer none) */
QsTrial *qs_trials_try(QsTrials *trials, const QsConfig *config, const QsJob *job, GError **error);
/* See qs_finalists_race(). */
gboolean qs_trials_race(QsTrials *trials, QsTrial *trial, gboolean is_final, const QsJob *job,
                        GError **error);
/* Runs it on all samples, in the engine. While it is not known to miss the budget, a clear miss
 * ends that early; so it keeps the budget only by every sample. */
gboolean qs_trials_check(QsTrials *trials, QsTrial *trial, const QsJob *job, GError **error);

/* Whether a config with that price could turn out faster than the best so far. */
gboolean qs_trials_is_close(const QsTrials *trials, double cost);

/* Whether only a race can tell if it is faster than the start. */
gboolean qs_trial_may_not_pay(const QsTrials *trials, const QsTrial *trial);

/* Each returns: (nullable) (transfer none) */

/* One that keeps the budget, was not timed yet, and could beat the best. */
QsTrial *qs_trials_find_rival(const QsTrials *trials);
/* The cheapest one that keeps the budget, else the closest. Measured times count before prices. */
QsTrial *qs_trials_best(const QsTrials *trials);
/* The same at the end of a search, even of one that was cancelled: not one that may not pay. */
QsTrial *qs_trials_winner(const QsTrials *trials);
