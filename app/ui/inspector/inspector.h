/* The details of the selection, or of the model when nothing is selected. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_INSPECTOR (qs_inspector_get_type())
G_DECLARE_FINAL_TYPE(QsInspector, qs_inspector, QS, INSPECTOR, QsPane)
