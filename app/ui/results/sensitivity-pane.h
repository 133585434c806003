/* What each node's precision does to the model's output, as a table. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_SENSITIVITY_PANE (qs_sensitivity_pane_get_type())
G_DECLARE_FINAL_TYPE(QsSensitivityPane, qs_sensitivity_pane, QS, SENSITIVITY_PANE, QsPane)
