#pragma once

#include "core/graph/finding.h"

/* Gives each of @findings the repairs that would mend it in the graph @tuned. */
void qs_offer_repairs(const QsGraph *source, const QsGraph *tuned, GPtrArray *findings);
