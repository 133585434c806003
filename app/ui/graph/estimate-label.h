/* The latency and accuracy after the last edit, from a quick run. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_ESTIMATE_LABEL (qs_estimate_label_get_type())
G_DECLARE_FINAL_TYPE(QsEstimateLabel, qs_estimate_label, QS, ESTIMATE_LABEL, QsPane)
