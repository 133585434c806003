/* The effect of an edit at a glance: the target's latency and the model's SQNR, on one sample.
 *
 * It keeps the reference's outputs and the last plan, so that an edit pays only for the weights
 * that it changes. One thread at a time may use it. */
#pragma once

#include "core/analysis/profile.h"

typedef struct QsGlancer QsGlancer;

typedef struct {
  double latency_ms;
  double earlier_ms; /* of the earlier profile's target, timed in turns with it; NAN without one */
  double sqnr_db;    /* of the worst output; see profile.h */
  int uncompared;    /* the first output of which the reference has nothing to compare, or -1 */
} QsGlance;

/* Takes the reference, one held-out sample and the threads of @options, and runs the reference.
 * Returns: (transfer full) */
QsGlancer *qs_glancer_new(QsModel *model, const QsProfileOptions *options, const QsJob *job,
                          GError **error);
void qs_glancer_free(QsGlancer *glancer);

/* Makes the glances time the target's run of @profile (nullable) too. */
gboolean qs_glancer_set_earlier(QsGlancer *glancer, QsProfile *profile, const QsJob *job,
                                GError **error);

/* Fails with QS_ERROR_UNCALIBRATED where @config lacks ranges. */
gboolean qs_glancer_measure(QsGlancer *glancer, const QsConfig *config, QsGlance *glance,
                            const QsJob *job, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsGlancer, qs_glancer_free)
