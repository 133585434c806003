/* Quantizers drop a Relu or Clip before a Q whose range does its work. Whoever takes that Q away
 * puts the clamp back in front of it first. Where there was none, that only keeps a bound which the
 * Q had too. */
#pragma once

#include "core/passes/edit.h"

/* A clamp's bounds; infinite where it has none. */
typedef struct {
  float low, high;
} QsBounds;

/* The clamp that the range and the names of @q suggest.
 * @non_negative: its input is known to need no Relu */
QsBounds qs_guess_folded_clamp(const QsNode *q, gboolean non_negative);
/* The ends of the range of @q, without the shift that rounding its zero point has given them. */
QsBounds qs_find_q_bounds(const QsNode *q);
/* Whether a clamp can have been folded into @q, as far as the node before it tells. */
gboolean qs_may_hide_clamp(const QsNode *q);

/* Puts a Relu or Clip in front of @q, unless @bounds clamp nothing. */
void qs_restore_folded_clamp(QsNode *q, QsBounds bounds);
