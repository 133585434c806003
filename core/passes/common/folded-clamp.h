#pragma once

#include "core/passes/edit.h"

/* Quantizers drop a Relu or Clip before a Q whose range does its work. Whoever takes that Q away
 * calls this first, which puts the clamp that its range suggests back in front of it. Where there
 * was none, that only keeps a bound which the Q had too.
 * @non_negative: the Q's input is known to need no Relu */
void qs_restore_folded_clamp(QsNode *q, gboolean non_negative);
