/* Turns findings and measurements into the colours and words of the diagram. */
#pragma once

#include "app/ui/session.h"
#include "core/diagram/look.h"

typedef enum {
  QS_COLOR_BY_FUSION,
  QS_COLOR_BY_PRECISION,
  QS_COLOR_BY_LATENCY,
  QS_COLOR_BY_OWN_ERROR,
  QS_COLOR_BY_ACCUMULATED_ERROR,
} QsColoring;

/* Returns: (transfer full) */
QsLook *qs_coloring_build_look(QsColoring coloring, const QsState *state);
/* Brings only the selection in @look up to date. */
void qs_coloring_mark_selection(QsLook *look, const QsState *state);
/* Replaces the children of @legend. */
void qs_coloring_fill_legend(QsColoring coloring, const QsState *state, GtkBox *legend);
