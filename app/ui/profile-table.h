/* The columns of the per-node table. */
#pragma once

#include "app/ui/node-list.h"

/* Fills @view, which is in @pane and is shown only while there is a profile. The slowest nodes
 * come first. Returns: (transfer none): its rows */
QsNodeList *qs_profile_table_set_up(QsPane *pane, GtkColumnView *view);
