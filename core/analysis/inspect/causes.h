#pragma once

#include "core/analysis/inspect/inspect.h"
#include "core/targets/target.h"

/* Adds a finding for each root cause of the groups that do not fuse, or fuse wrongly.
 * @inspection: with its nodes described. @fused: the target's graph, whose passes wrote @log */
void qs_find_causes(QsInspection *inspection, const QsTarget *target, const QsGraph *fused,
                    const QsDeclineLog *log);
