/* Keeps optimizers from rewrites that would change a result. */
#pragma once

#include "core/graph/graph.h"

/* Puts a Sum of one term in front of input @slot. It changes no number, and no optimizer looks
 * through it. */
void qs_shield_input(QsNode *node, guint slot);

/* ONNX Runtime completes a Transpose ahead of a Q with a Q/DQ pair in front. It overlooks that the
 * Transpose's input may be an output of the graph too, which is then rounded and clamped. */

/* Whether that happens to @value, in a graph that has been optimized. */
gboolean qs_is_rounded_output(const QsValue *value);
/* Whether it may happen, once an optimizer has been at work. */
gboolean qs_may_be_rounded_output(const QsValue *value);
/* Keeps it from happening. */
void qs_shield_output(QsValue *value);
