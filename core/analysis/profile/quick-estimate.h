/* The effect of an edit at a glance: the model's latency and its SQNR, on one sample.
 *
 * It keeps the reference's outputs and the last plan, so that an edit pays only for the weights
 * that it changes. One thread at a time may use it. */
#pragma once

#include "core/analysis/profile/profile.h"

typedef struct QsEstimator QsEstimator;

typedef struct {
  QsEngineInfo engine; /* of the times; never one on another machine, which is too slow to reach */
  double latency_ms;
  double earlier_ms; /* of the earlier profile's model, timed in turns with it; NAN without one */
  double sqnr_db;    /* of the worst output; see profile.h */
  int uncompared;    /* the first output of which the reference has nothing to compare, or -1 */
} QsQuickEstimate;

/* Takes the reference, one held-out sample, the engine and the threads of @options, and runs the
 * reference. Returns: (transfer full) */
QsEstimator *qs_estimator_new(QsModel *model, const QsProfileOptions *options, const QsJob *job,
                              GError **error);
void qs_estimator_free(QsEstimator *estimator);

/* Makes the estimates time the model of @profile (nullable) too. */
void qs_estimator_set_earlier(QsEstimator *estimator, QsProfile *profile);

/* Fails with QS_ERROR_UNCALIBRATED where @config lacks ranges. */
gboolean qs_estimator_measure(QsEstimator *estimator, const QsConfig *config,
                              QsQuickEstimate *estimate, const QsJob *job, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsEstimator, qs_estimator_free)
