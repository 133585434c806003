/* The classes that an output chooses: one for each row of its scores. */
#pragma once

#include "core/metrics/class-rows.h"

/* The share of the reference's decisions that are lost: the mean of how many are counted, and of a
 * smooth estimate from the errors against the margins. With @label, only a right one can be lost,
 * and a wrong one can be won. @label: (nullable). Returns: (transfer full) */
QsSampleLoss *qs_judge_decisions(const QsJudgedSample *sample, const QsClassOutput *output,
                                 const gint64 *label);

/* Returns FALSE unless @outputs hold one decision. @n_classes: (out): 0 if that is not known */
gboolean qs_top_class(const QsClassOutput *output, const GPtrArray *outputs, gint64 *top,
                      gsize *n_classes);

/* The feel() and margin() of a metric whose state starts with a QsClassOutput. */
double qs_feel_decisions(const QsJudgedSample *sample);
double qs_top_margin(gconstpointer state, const GPtrArray *expected);
