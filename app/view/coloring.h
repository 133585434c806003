/* Turns findings and measurements into the colours and words of the diagram. */
#pragma once

#include "app/view/palette.h"
#include "app/view/scene.h"

typedef enum {
  QS_COLOR_BY_FUSION,
  QS_COLOR_BY_PRECISION,
  QS_COLOR_BY_OPERATOR,
  QS_COLOR_BY_CHANGES,
  /* The rest show a measured figure as heat. */
  QS_COLOR_BY_IMPORTED_LATENCY,
  QS_COLOR_BY_LATENCY,
  QS_COLOR_BY_OWN_ERROR,
  QS_COLOR_BY_ACCUMULATED_ERROR,
  QS_COLOR_BY_SENSITIVITY,
  QS_N_COLORINGS,
} QsColoring;

/* "own-error" */
const char *qs_coloring_name(QsColoring coloring);
gboolean qs_coloring_parse(const char *name, QsColoring *coloring);

/* With its legend, which is empty if @scene lacks the figures. Returns: (transfer full) */
QsLook *qs_coloring_build_look(QsColoring coloring, const QsScene *scene, const QsPalette *palette);

/* Whether @scene has the measurements that @coloring puts on the cards, and if they are stale. */
gboolean qs_coloring_has_figures(QsColoring coloring, const QsScene *scene);
gboolean qs_coloring_is_stale(QsColoring coloring, const QsScene *scene);

/* Gives the cards in @area the badges that @config asks for, ahead of its inspection. */
void qs_look_anticipate(QsLook *look, const QsConfig *config, const QsPalette *palette,
                        QsRect area);
