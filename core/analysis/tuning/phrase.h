#pragma once

#include "core/analysis/tuning/space.h"

/* A config for people to read, which gives each node the precision that qs_space_dup_config()
 * would: a default, rules for what is regular, and names for the rest. Its rules come before the
 * user's, so those still win. Returns: (transfer full) */
QsConfig *qs_phrase_mix(const QsSpace *space, const guint8 *mix, GError **error);
