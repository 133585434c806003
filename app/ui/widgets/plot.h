/* A small chart whose marks can be pointed at, and reached with the arrow keys.
 *
 *   activated (guint id)           a click on a mark, or Enter
 *   describe (guint id) → char *   its tooltip; (transfer full) */
#pragma once

#include <gtk/gtk.h>

#include "core/diagram/look.h"

#define QS_NO_MARK G_MAXUINT

typedef enum {
  QS_MARK_DOT,
  QS_MARK_RING,
  QS_MARK_DIAMOND,
  QS_MARK_LINE, /* from the mark before, if that is a line of the same colour */
  QS_MARK_BOX,  /* up to @corner */
} QsMarkShape;

typedef struct {
  QsMarkShape shape;
  QsPoint point;
  QsColor color;
  guint id; /* or QS_NO_MARK for one that only shows */
  QsPoint corner;
} QsMark;

typedef struct {
  double low;
  double high;
  const char *unit; /* (nullable): after each tick's number; NULL for no ticks */
  /* (nullable): NULL-terminated. Instead of numbers, the names of the rows around 0, 1 and so on.
   */
  const char *const *rows;
} QsAxis;

#define QS_TYPE_PLOT (qs_plot_get_type())
G_DECLARE_FINAL_TYPE(QsPlot, qs_plot, QS, PLOT, GtkWidget)

/* Empties it. The axes' strings are copied. What lies beyond an axis is drawn at its end. */
void qs_plot_start(QsPlot *self, QsAxis x, QsAxis y);
void qs_plot_add(QsPlot *self, QsMark mark);
/* A dashed line across the plot. @label: (nullable): only for a horizontal one */
void qs_plot_add_rule(QsPlot *self, GtkOrientation orientation, double place, QsColor color,
                      const char *label);
/* Rings the marks with @id. */
void qs_plot_set_current(QsPlot *self, guint id);

/* Where the first mark with @id is drawn. Returns: whether there is one */
gboolean qs_plot_locate(QsPlot *self, guint id, QsPoint *in_widget);

/* An axis that holds @low and @high with some room. */
QsAxis qs_axis_around(double low, double high, const char *unit);
