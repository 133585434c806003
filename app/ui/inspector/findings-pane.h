/* How much of the model fuses, and the findings in groups. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_FINDINGS_PANE (qs_findings_pane_get_type())
G_DECLARE_FINAL_TYPE(QsFindingsPane, qs_findings_pane, QS, FINDINGS_PANE, QsPane)
