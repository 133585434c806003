#pragma once

#include "core/analysis/tuning/space.h"

/* The cheapest mix, whatever its accuracy: a unit is lowered only where that pays, with the
 * conversions that it brings. Runs no sample. Returns: (transfer full) */
guint8 *qs_find_cheapest_mix(QsSpace *space, const QsJob *job, GError **error);
