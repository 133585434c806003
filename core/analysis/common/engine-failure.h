#pragma once

#include "core/graph/finding.h"

/* Returns: (transfer full): an error finding, with the runtime's own words */
QsFinding *qs_engine_failure_to_finding(const GError *error);
