/* The steps of each run, in their order and as long as they take. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_TIMELINE_PANE (qs_timeline_pane_get_type())
G_DECLARE_FINAL_TYPE(QsTimelinePane, qs_timeline_pane, QS, TIMELINE_PANE, QsPane)
