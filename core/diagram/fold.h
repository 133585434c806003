/* Decides what is drawn. Private to the diagram. */
#pragma once

#include "core/diagram/diagram.h"

/* Fills in the cards with their sizes, the nets, the edges, card_of_node and is_shown. */
void qs_diagram_fold(QsDiagram *diagram, gboolean folds_shapes);
