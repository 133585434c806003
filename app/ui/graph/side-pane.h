/* A second graph beside the model's: the target's, another model's, or a subgraph. */
#pragma once

#include "app/ui/graph/canvas.h"
#include "app/ui/widgets/pane.h"

#define QS_TYPE_SIDE_PANE (qs_side_pane_get_type())
G_DECLARE_FINAL_TYPE(QsSidePane, qs_side_pane, QS, SIDE_PANE, QsPane)

/* Returns: (transfer none) */
QsCanvas *qs_side_pane_get_canvas(QsSidePane *self);
