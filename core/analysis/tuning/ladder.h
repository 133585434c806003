/* Mixes from the cheapest one up to FP32. Each rung raises the unit that loses the most noise for
 * its cost.
 *
 * A mix's noise is foretold as the sum of what its units each cause alone. That only orders the
 * mixes: whether one keeps the budget is measured. */
#pragma once

#include "core/analysis/tuning/space.h"
#include "core/analysis/tuning/sweep.h"

typedef struct QsLadder QsLadder;

/* How many configs qs_ladder_new() runs. */
guint qs_ladder_count_trials(const QsSpace *space, const guint8 *cheapest);

/* Measures each unit's noise with @sweep. @space must outlive it. Returns: (transfer full) */
QsLadder *qs_ladder_new(QsSpace *space, const guint8 *cheapest, const QsSweep *sweep,
                        const QsJob *job, GError **error);
void qs_ladder_free(QsLadder *ladder);

double qs_ladder_noise(const QsLadder *ladder, const guint8 *mix);

/* A cheap mix with at most that noise. Returns: (transfer full) */
guint8 *qs_ladder_find(QsLadder *ladder, double max_noise, const QsJob *job, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsLadder, qs_ladder_free)
