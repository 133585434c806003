#pragma once

#include "core/passes/edit.h"

/* From here on, a number rounds to infinity in FP16. */
#define QS_HALF_OVERFLOWING 65520.0f

typedef struct {
  gsize n_nonzero, n_normal, n_vanishing, n_overflowing, n_sentinels;
  float largest_vanishing, largest;
} QsHalfLosses;

/* What FP16 would do to the float32 @tensor; nothing, if that cannot be read. */
QsHalfLosses qs_count_half_losses(const QsTensor *tensor);
/* Whether most of it becomes 0. Beside ordinary numbers, tiny ones are dead channels. */
gboolean qs_half_losses_vanish(const QsHalfLosses *losses);

/* Whether the input is a bias or a mean, which is no loss if it is too small to count. */
gboolean qs_is_offset(const QsNode *node, guint slot);

/* Whether a constant stands for "as low as it gets", as in a mask. */
gboolean qs_is_sentinel(float number);
/* @constant in float32 or float16, converted on first use. Returns: (transfer full) */
QsTensor *qs_convert_float_constant(QsTensor *constant, QsDtype dtype, GError **error);

void qs_add_cast(const QsNode *owner, QsValue *input, QsValue *output, QsDtype dtype);

/* Makes a node that takes a precision compute in @dtype, float32 or float16, between Casts. Visit
 * producers first: a tensor is then cast once for all its consumers, and never there and back.
 * @twins: starts empty, and remembers each value's form in the other type */
gboolean qs_retype_node(QsNode *node, QsDtype dtype, GHashTable *twins, GError **error);
