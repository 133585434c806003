/* The classes that a model's first output chooses. They are on its last axis, or on an image's
 * channels; an output of integers holds the choices themselves. */
#pragma once

#include "core/metrics/metric.h"

/* Fails unless the first of @outputs (of QsTensor) has classes to choose from. */
gboolean qs_check_decisions(const GPtrArray *outputs, GError **error);

/* The share of the reference's decisions that are lost: the mean of how many are counted, and of a
 * smooth estimate from the errors against the margins. With @label, only a right one can be lost,
 * and a wrong one can be won. @label: (nullable). Returns: (transfer full) */
QsSampleLoss *qs_judge_decisions(const QsJudgedSample *sample, const gint64 *label);

/* Returns FALSE unless @outputs hold one decision. @n_classes: (out): 0 if that is not known */
gboolean qs_top_class(const GPtrArray *outputs, gint64 *top, gsize *n_classes);
/* By how much the top class of @outputs leads; 0 if they have no classes. */
double qs_top_margin(const GPtrArray *outputs);
