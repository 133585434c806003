/* What the diagram's tests share. */
#pragma once

#include "core/diagram/diagram.h"

/* @graph: (transfer full), finished. Returns: (transfer full) */
QsDiagram *draw_graph(QsGraph *graph, gboolean folded);

/* The card that shows the node @id, or that it is folded into. */
const QsCard *card_of(const QsDiagram *diagram, const char *id);

/* Asserts what holds for every layout: edges are orthogonal and join their cards, no edge runs
 * through a card or label or along another net's edge, and no two cards or labels overlap. */
void assert_tidy(const QsDiagram *diagram);

/* How many times edges of different nets cross. */
guint count_crossings(const QsDiagram *diagram);
