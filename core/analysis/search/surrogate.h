/* The noise and the cost of any assignment, foretold from the float model with one group lowered,
 * and with two neighbours lowered.
 *
 * Independent errors add up in power. Neighbours in INT8 share the rounding of the tensor between
 * them, and need no conversion there, so each such pair takes something off both sums. The
 * surrogate only proposes assignments: whether one keeps the budget is measured. */
#pragma once

#include "core/analysis/search/search-space.h"
#include "core/analysis/search/sweep.h"

typedef struct QsSurrogate QsSurrogate;

/* It proposes no group coarser than in @cheapest. @space must outlive it. Returns: (transfer full)
 */
QsSurrogate *qs_surrogate_new(const QsSearchSpace *space, const guint8 *cheapest);
void qs_surrogate_free(QsSurrogate *surrogate);

/* About how many configs qs_surrogate_measure() runs. */
guint qs_surrogate_count_trials(const QsSurrogate *surrogate);
/* @cheapest_cost: the price of the cheapest assignment */
gboolean qs_surrogate_measure(QsSurrogate *surrogate, double cheapest_cost, const QsSweep *sweep,
                              const QsJob *job, GError **error);

/* As the metrics feel it; see qs_sweep_find_feeling(). */
double qs_surrogate_noise(const QsSurrogate *surrogate, const guint8 *assignment);

/* The cheapest assignment that it finds with at most that noise. Returns: (transfer full) */
guint8 *qs_surrogate_propose(const QsSurrogate *surrogate, double max_noise);
