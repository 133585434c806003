/* Runs the source model on samples, and gathers what each of its float tensors holds. */
#pragma once

#include "core/engines/runner.h"

typedef struct QsTensorObserver QsTensorObserver;

/* For @n_samples, each known by its place among them. Returns: (transfer full) */
QsTensorObserver *qs_tensor_observer_new(const QsModel *model, guint n_samples, const QsJob *job,
                                         GError **error);
void qs_tensor_observer_free(QsTensorObserver *observer);

/* Runs the sample at @place. Unless @is_counted, only its extremes are noted.
 * @infinite: (out) (nullable) (transfer none): a tensor that brought an infinity to a layer */
gboolean qs_tensor_observer_run(QsTensorObserver *observer, const GPtrArray *feeds, guint place,
                                gboolean is_counted, const char **infinite, const QsJob *job,
                                GError **error);
/* Returns: (transfer none) */
QsRunner *qs_tensor_observer_runner(const QsTensorObserver *observer);

/* Sets @is_far, by place, for the samples that lie far beyond all the others. */
void qs_tensor_observer_find_outliers(const QsTensorObserver *observer, gboolean *is_far);
/* Forgets what was counted, and keeps the extremes. */
void qs_tensor_observer_restart(QsTensorObserver *observer);

/* Adds the ranges of what was counted so far. */
gboolean qs_tensor_observer_store(const QsTensorObserver *observer, QsCalibration *calibration,
                                  GError **error);
