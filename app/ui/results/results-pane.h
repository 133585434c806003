/* The pages below the graph, each with what to do while it has nothing to show. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_RESULTS_PANE (qs_results_pane_get_type())
G_DECLARE_FINAL_TYPE(QsResultsPane, qs_results_pane, QS, RESULTS_PANE, QsPane)

/* Shows the page of a result that has just come. @changes: of QsChange */
void qs_results_pane_turn_to(QsResultsPane *self, guint changes);
