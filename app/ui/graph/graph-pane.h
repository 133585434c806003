/* The canvas with its controls: colouring, folding, finding, zooming and the legend. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_GRAPH_PANE (qs_graph_pane_get_type())
G_DECLARE_FINAL_TYPE(QsGraphPane, qs_graph_pane, QS, GRAPH_PANE, QsPane)

/* To be inserted into the window as "graph". Returns: (transfer none) */
GActionGroup *qs_graph_pane_get_actions(QsGraphPane *self);
/* With the colouring that it shows. Returns: (transfer full) */
QsLook *qs_graph_pane_build_look(QsGraphPane *self);
