/* A profile: the three runs as bars, and a table of the nodes. To be shown only while the session
 * has one. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_PROFILE_PANE (qs_profile_pane_get_type())
G_DECLARE_FINAL_TYPE(QsProfilePane, qs_profile_pane, QS, PROFILE_PANE, QsPane)
