/* How far a model's outputs are from the expected ones, sample by sample.
 *
 * A loss is linear and 0 at best: noise over signal, or the share of classes that change, or the
 * share of accuracy that is lost. */
#pragma once

#include "core/analysis/search/tune.h"

typedef struct QsEvaluation QsEvaluation;

/* Returns: (transfer full) */
QsEvaluation *qs_evaluation_new(QsMetric metric, guint n_outputs);
void qs_evaluation_free(QsEvaluation *evaluation);
guint qs_evaluation_count(const QsEvaluation *evaluation);

/* @actual, @expected: of QsTensor, with real numbers; the latter has passed qs_check_expected().
 * @label: for QS_METRIC_DROP. Fails where the metric does not suit the outputs. */
gboolean qs_evaluation_add(QsEvaluation *evaluation, const GPtrArray *actual,
                           const GPtrArray *expected, gint64 label, GError **error);

typedef struct {
  guint n_samples;
  double counted;
  double expected; /* for classes: from the errors against the margins, so it is smooth */
  double error;    /* the standard error of that */
  double noise;    /* over signal, of the worst output */
} QsLoss;

/* Of the samples from @first up to, but without, @end. */
QsLoss qs_evaluation_loss(const QsEvaluation *evaluation, guint first, guint end);
/* In dB, of all samples. */
double qs_evaluation_sqnr(const QsEvaluation *evaluation);

/* What other samples should not exceed. */
double qs_loss_assured(const QsLoss *loss);
QsScore qs_loss_to_score(const QsLoss *loss, QsMetric metric);
/* The loss that a value in the metric's unit stands for. */
double qs_metric_to_loss(QsMetric metric, double value);
double qs_metric_from_loss(QsMetric metric, double loss);

/* Returns FALSE unless @outputs hold one decision. @n_classes: (out): 0 if that is not known */
gboolean qs_top_class(const GPtrArray *outputs, gint64 *top, gsize *n_classes);
/* By how much the top class of @outputs leads; 0 if they have no classes. */
double qs_top_margin(const GPtrArray *outputs);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsEvaluation, qs_evaluation_free)
