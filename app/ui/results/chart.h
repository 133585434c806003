/* A page that is a plot with a caption and a legend. */
#pragma once

#include "app/ui/widgets/pane.h"
#include "app/ui/widgets/plot.h"

typedef struct {
  QsPlot *plot;
  GtkLabel *caption;
  GtkBox *legend;
} QsChart;

/* Makes the parts the child of @pane. @name: for screen readers */
QsChart qs_chart_attach(QsPane *pane, const char *name);
