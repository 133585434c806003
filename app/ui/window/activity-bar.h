/* The progress of a long job with its Cancel button, or what calibration is waiting for. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_ACTIVITY_BAR (qs_activity_bar_get_type())
G_DECLARE_FINAL_TYPE(QsActivityBar, qs_activity_bar, QS, ACTIVITY_BAR, QsPane)
