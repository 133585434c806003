/* The error along the model's depth. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_ACCURACY_PANE (qs_accuracy_pane_get_type())
G_DECLARE_FINAL_TYPE(QsAccuracyPane, qs_accuracy_pane, QS, ACCURACY_PANE, QsPane)
