/* The latency and accuracy after the last edit, from a quick run. */
#pragma once

#include "app/ui/pane.h"

#define QS_TYPE_GLANCE_LABEL (qs_glance_label_get_type())
G_DECLARE_FINAL_TYPE(QsGlanceLabel, qs_glance_label, QS, GLANCE_LABEL, QsPane)
