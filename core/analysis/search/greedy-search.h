#pragma once

#include "core/analysis/search/search-space.h"

/* The cheapest assignment, whatever its accuracy: a group is lowered only where that pays, with the
 * conversions that it brings. Runs no sample. Returns: (transfer full) */
guint8 *qs_find_cheapest_assignment(QsSearchSpace *space, const QsJob *job, GError **error);
/* The one that it starts from: what a default alone gives. Returns: (transfer full) */
guint8 *qs_find_cheapest_plain_assignment(QsSearchSpace *space, double *least_cost,
                                          const QsJob *job, GError **error);
