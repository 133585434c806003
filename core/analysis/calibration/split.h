/* Which samples fit a model, and which judge it. */
#pragma once

#include "core/samples/samples.h"

/* The numbers below @count, shuffled, and always in the same way. Returns: (transfer full) */
guint *qs_shuffle(guint count);
/* A third, and of two samples one. They are the last in that order, for every command. */
guint qs_count_held_out(guint count);

/* The @count samples at @indices, in the order of their file. Returns: (transfer full) */
QsSamples *qs_samples_pick(const QsSamples *samples, const guint *indices, guint count);

/* The first @max_samples (0 for all) that @calibration (nullable) has not seen; if there is none,
 * the first of all, and @are_seen (out) is set. Returns: (transfer full) */
QsSamples *qs_samples_dup_unseen(QsSamples *samples, const QsCalibration *calibration,
                                 guint max_samples, gboolean *are_seen, const QsJob *job,
                                 GError **error);
