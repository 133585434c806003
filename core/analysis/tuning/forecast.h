/* The noise and the cost of any mix, foretold from the float model with one unit lowered, and with
 * two neighbours lowered.
 *
 * Independent errors add up in power. Neighbours in INT8 share the rounding of the tensor between
 * them, and need no conversion there, so each such pair takes something off both sums. The forecast
 * only proposes mixes: whether one keeps the budget is measured. */
#pragma once

#include "core/analysis/tuning/space.h"
#include "core/analysis/tuning/sweep.h"

typedef struct QsForecast QsForecast;

/* It proposes no unit coarser than in @cheapest. @space must outlive it. Returns: (transfer full)
 */
QsForecast *qs_forecast_new(const QsSpace *space, const guint8 *cheapest);
void qs_forecast_free(QsForecast *forecast);

/* About how many configs qs_forecast_measure() runs. */
guint qs_forecast_count_trials(const QsForecast *forecast);
gboolean qs_forecast_measure(QsForecast *forecast, const QsSweep *sweep, const QsJob *job,
                             GError **error);

/* Over the signal. */
double qs_forecast_noise(const QsForecast *forecast, const guint8 *mix);

/* The cheapest mix that it finds with at most that noise. Returns: (transfer full) */
guint8 *qs_forecast_propose(const QsForecast *forecast, double max_noise);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsForecast, qs_forecast_free)
