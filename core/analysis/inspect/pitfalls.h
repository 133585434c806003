#pragma once

#include "core/graph/finding.h"

/* Adds to @findings the patterns of a configured graph that are valid ONNX, and yet a mistake. */
void qs_find_pitfalls(const QsGraph *source, const QsGraph *configured, const QsGraph *fused,
                      GPtrArray *findings);
