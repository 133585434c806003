/* Measures what rounding weights anew adds to the error that a quantized model has anyway.
 *
 * Comparing two quantized runs would not tell: one flipped rounding spreads, so the slightest
 * change looks as large as the whole error. Weights are therefore compared in a smooth copy of the
 * model, whose activations are clamped but not rounded. The model's own error is its distance from
 * that, plus what noise like that of its weights' first rounding does to the copy. */
#pragma once

#include "core/analysis/inspect/inspect.h"

typedef struct QsRescaleTrials QsRescaleTrials;

/* The samples are split, so that one half can check what the other chose. */
enum {
  QS_HALF_CHOOSING,
  QS_HALF_CHECKING,
  QS_N_HALVES
};

/* @config: with the weights as they are. @data: (nullable): without two samples, random ones stand
 * in. Returns: (transfer full) (nullable): it borrows @model and @job; NULL if the model cannot run
 * on them, or is too large to hold in floats */
QsRescaleTrials *qs_rescale_trials_new(const QsModel *model, const QsConfig *config,
                                       const QsInspectData *data, const QsJob *job);
void qs_rescale_trials_free(QsRescaleTrials *trials);

gboolean qs_rescale_trials_are_random(const QsRescaleTrials *trials);

/* @growth: (out): the noise that the weights of @config add to the worst output, as a multiple of
 * the model's own there. Returns: whether the model could be run */
gboolean qs_rescale_trials_measure(const QsRescaleTrials *trials, const QsConfig *config,
                                   double growth[QS_N_HALVES]);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsRescaleTrials, qs_rescale_trials_free)
