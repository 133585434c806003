/* Which of a config's rules and named nodes are the user's, and so pins for the next search.
 *
 * A search marks each entry that it chose with a checksum, in the config's key “tuned”. An entry
 * that the user adds or changes, in the window or in an editor, has no mark. */
#pragma once

#include "core/config/config.h"

/* Marks the entries of @config that @pins lacks. */
void qs_config_mark_tuned(QsConfig *config, const QsConfig *pins);

/* @config without the marked entries, or with @keeps_pins unset without any. Options stay, since a
 * search does not choose them. Returns: (transfer full) */
QsConfig *qs_config_dup_pins(const QsConfig *config, gboolean keeps_pins);
