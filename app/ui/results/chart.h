/* A page that is a plot with a caption and a legend. */
#pragma once

#include "app/ui/widgets/pane.h"
#include "app/ui/widgets/plot.h"

#define QS_TYPE_CHART (qs_chart_get_type())
G_DECLARE_FINAL_TYPE(QsChart, qs_chart, QS, CHART, QsPane)

/* What one chart shows. The last two are handlers of its plot's signals. */
typedef struct {
  const char *name; /* for screen readers; not yet translated */
  void (*update)(QsChart *self, const QsState *state, guint changes);
  char *(*describe)(QsChart *self, guint id);
  void (*activated)(QsChart *self, guint id);
} QsChartKind;

struct _QsChart {
  QsPane parent_instance;
  const QsChartKind *kind;
  QsPlot *plot;
  GtkLabel *caption;
  GtkBox *legend;
};

/* The error along the model's depth. */
extern const QsChartKind qs_accuracy_chart;
/* The steps of each run, in their order and as long as they take. */
extern const QsChartKind qs_timeline_chart;
/* The tuner's candidates: accuracy against latency or size. A click applies one. */
extern const QsChartKind qs_trade_off_chart;

/* Returns: a floating widget */
GtkWidget *qs_chart_new(const QsChartKind *kind);
