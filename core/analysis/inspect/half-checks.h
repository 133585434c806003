#pragma once

#include "core/graph/finding.h"

/* Adds what FP16 does wrong in @configured that needs no samples to see: constants of @source that
 * overflow or vanish, and a BatchNormalization that no longer folds into its Conv. */
void qs_check_halves(const QsGraph *source, const QsGraph *configured, GPtrArray *findings);
