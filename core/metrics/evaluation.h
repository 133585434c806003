/* How far a model's outputs are from the expected ones, sample by sample: by one metric, and always
 * by SQNR. */
#pragma once

#include "core/metrics/metric.h"

typedef struct QsEvaluation QsEvaluation;

/* Returns: (transfer full) */
QsEvaluation *qs_evaluation_new(const QsMetric *metric);
void qs_evaluation_free(QsEvaluation *evaluation);
guint qs_evaluation_count(const QsEvaluation *evaluation);

/* The arguments are as in QsJudgedSample. Fails where the metric does not suit the outputs. */
gboolean qs_evaluation_add(QsEvaluation *evaluation, const GPtrArray *actual,
                           const GPtrArray *expected, gint64 label, GError **error);

/* Of the samples from @first up to, but without, @end. */
QsLoss qs_evaluation_loss(const QsEvaluation *evaluation, guint first, guint end);
/* In dB, of all samples. */
double qs_evaluation_sqnr(const QsEvaluation *evaluation);

/* What other samples should not exceed. */
double qs_loss_assured(const QsLoss *loss);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsEvaluation, qs_evaluation_free)
