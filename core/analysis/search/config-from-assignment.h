#pragma once

#include "core/analysis/search/search-space.h"

/* A config for people to read, which gives each node the precision that
 * qs_search_space_dup_config() would: a default, rules for what is regular, and names for the rest.
 * Its rules come before the user's, so those still win. Returns: (transfer full) */
QsConfig *qs_config_from_assignment(const QsSearchSpace *space, const guint8 *assignment,
                                    GError **error);
