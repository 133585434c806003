/* A copy of unsaved edits that outlives a crash. Each draft is a folder, which its window keeps
 * locked: so a window never takes another's for one that was left behind. */
#pragma once

#include "core/config/config.h"

/* An atomic reference-counted box. */
typedef struct QsDraft QsDraft;

/* Its files go with the last reference. Returns: (nullable) (transfer full) */
QsDraft *qs_draft_new(const char *model_path);
/* One that no window holds. Its files stay, unless it is adopted.
 * Returns: (nullable) (transfer full) */
QsDraft *qs_draft_find_orphan(const char *model_path);
void qs_draft_adopt(QsDraft *draft);
void qs_draft_unref(QsDraft *draft);

/* Of a config file. */
const char *qs_draft_get_path(const QsDraft *draft);
/* On any thread. A draft that cannot be written is no reason to trouble the user. */
void qs_draft_write(QsDraft *draft, const QsConfig *config);
