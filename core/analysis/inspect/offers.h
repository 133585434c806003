#pragma once

#include "core/graph/finding.h"

/* Gives each of @findings the repairs that would mend it in the graph @configured. */
void qs_offer_repairs(const QsGraph *source, const QsGraph *configured, GPtrArray *findings);
