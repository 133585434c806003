#pragma once

#include "core/passes/edit.h"

/* Whether a constant stands for "as low as it gets", as in a mask. */
gboolean qs_is_sentinel(float number);
/* @constant in float32 or float16, converted on first use. Returns: (transfer full) */
QsTensor *qs_convert_float_constant(QsTensor *constant, QsDtype dtype, GError **error);

/* Makes a node that takes a precision compute in @dtype, float32 or float16, between Casts. Visit
 * producers first: a tensor is then cast once for all its consumers, and never there and back.
 * @twins: starts empty, and remembers each value's form in the other type */
gboolean qs_retype_node(QsNode *node, QsDtype dtype, GHashTable *twins, GError **error);
