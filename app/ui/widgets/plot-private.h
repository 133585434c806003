#pragma once

#include "app/ui/widgets/plot.h"

typedef struct {
  GtkOrientation orientation;
  double place;
  QsColor color;
  const char *label;
} QsPlotRule;

struct _QsPlot {
  GtkWidget parent_instance;
  QsAxis x;
  QsAxis y;
  GStrv rows;
  GArray *marks;
  GArray *rules;
  GStringChunk *strings;
  guint current;
  guint hovered; /* by the pointer or the keyboard; a position in @marks, or QS_NO_MARK */
};

/* The part of the widget between the axes. */
QsRect qs_plot_find_area(QsPlot *self);
/* Empty unless the mark is a box. */
QsRect qs_plot_place_mark(QsPlot *self, QsRect area, const QsMark *mark);
void qs_plot_paint(QsPlot *self, cairo_t *cr);
