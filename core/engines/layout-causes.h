#pragma once

#include "core/engines/placement.h"

/* Gives each of @steps that changes the layout the node that wants the other one. The rest have
 * their nodes already. */
void qs_find_layout_causes(const QsGraph *graph, const QsStepClues *clues, QsEngineStep *steps,
                           guint count);
