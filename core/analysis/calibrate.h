#pragma once

#include "core/formats/samples.h"
#include "core/graph/config.h"
#include "core/graph/model.h"

/* Whether @config quantizes a tensor of @model for which it holds no range, or holds ranges from
 * another model. */
gboolean qs_needs_calibration(const QsModel *model, const QsConfig *config);

/* Runs the source model, and takes the statistics of every float tensor; so the result serves any
 * later choice of precisions, methods and options. Fails on a sample that brings an infinity to a
 * layer. Returns: (transfer full) */
QsCalibration *qs_calibrate(const QsModel *model, QsSamples *samples, guint n_threads,
                            const QsJob *job, GError **error);
/* The same on the samples at @indices: (nullable): of guint, ascending; NULL for all. */
QsCalibration *qs_calibrate_on(const QsModel *model, QsSamples *samples, const GArray *indices,
                               guint n_threads, const QsJob *job, GError **error);
