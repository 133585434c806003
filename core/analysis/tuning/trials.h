/* The configs that the tuner has run, and how they did. */
#pragma once

#include "core/analysis/tuning/pool.h"
#include "core/analysis/tuning/space.h"
#include "core/analysis/tuning/tally.h"

typedef struct {
  QsCandidate *candidate;
  double cost;
  double loss;           /* assured, on all samples so far */
  double foretold_noise; /* for the search to fill in; else NAN */
  QsTally *tally;        /* the searched samples, and then the held-out ones */
} QsTrial;

typedef struct {
  const QsTuneOptions *options;
  QsPool *pool;
  QsSpace *space;
  GPtrArray *all; /* of QsTrial, by index */
  double max_loss;
} QsTrials;

/* @pool and @space must outlive it. Returns: (transfer full) */
QsTrials *qs_trials_new(QsPool *pool, QsSpace *space);
void qs_trials_free(QsTrials *trials);

/* Runs @config on the searched samples, until the verdict is clear. A config that was tried is not
 * run again. Returns: (transfer none) */
QsTrial *qs_trials_try(QsTrials *trials, const QsConfig *config, const QsJob *job, GError **error);
/* The same on the held-out samples. */
gboolean qs_trials_check(QsTrials *trials, QsTrial *trial, const QsJob *job, GError **error);

/* The cheapest one that keeps the budget, else the closest. Returns: (nullable) (transfer none) */
QsTrial *qs_trials_best(const QsTrials *trials);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsTrials, qs_trials_free)
