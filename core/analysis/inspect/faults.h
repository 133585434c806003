#pragma once

#include "core/graph/finding.h"
#include "core/graph/model.h"

/* Adds to @findings what is wrong with a configured graph whatever the target, and the operators
 * that we cannot run. */
void qs_find_faults(const QsModel *model, QsGraph *configured, GPtrArray *findings);
