/* What Pad, Tile and Resize share: each position along an output axis comes from one position
 * along the input's, or is a weighted sum of several. It works on one axis after another. */
#pragma once

#include "core/runtime/op.h"

#define QS_TAP_FILL (-1)

typedef struct {
  gint64 position; /* or, in the first tap of a position, QS_TAP_FILL */
  float weight;    /* unused where there is one tap */
} QsTap;

typedef struct QsResampler QsResampler;

/* Makes it what @op runs. The fill value is the element of @fill (nullable), or else @fallback.
 * Returns: (nullable) (transfer none) */
QsResampler *qs_resampler_start(QsOp *op, const QsOperand *fill, float fallback);
/* Once for each axis. More than one tap needs floats.
 * Returns: (nullable) (transfer none): @n_taps for each position of the output, to be filled in */
QsTap *qs_resampler_add_axis(QsResampler *resampler, int axis, gsize n_taps);
gboolean qs_resampler_finish(QsResampler *resampler);
