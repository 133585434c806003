/* A profile for other programs. */
#pragma once

#include "core/analysis/profile/imported-profile.h"
#include "core/analysis/profile/profile.h"

/* Chrome's trace format, which Perfetto opens: a track for each run, with its steps' medians. */
gboolean qs_profile_save_trace(const QsProfile *profile, const char *path, GError **error);

/* A row for each source node. @imported: (nullable): adds a column */
gboolean qs_profile_save_csv(const QsProfile *profile, const QsImportedProfile *imported,
                             const char *path, GError **error);
