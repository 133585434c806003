/* The nodes as a list that can be filtered. It is also the canvas's twin for screen readers. */
#pragma once

#include "app/ui/widgets/pane.h"

#define QS_TYPE_NODES_PANE (qs_nodes_pane_get_type())
G_DECLARE_FINAL_TYPE(QsNodesPane, qs_nodes_pane, QS, NODES_PANE, QsPane)
