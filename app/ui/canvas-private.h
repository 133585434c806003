#pragma once

#include "app/ui/canvas.h"

typedef enum {
  QS_DRAG_UNDECIDED, /* a click, unless it moves on */
  QS_DRAG_PAN,
  QS_DRAG_BAND,
} QsDragKind;

struct _QsCanvas {
  GtkWidget parent_instance;
  QsSession *session;
  QsLook *look;
  QsViewport viewport;
  gboolean needs_home; /* as soon as it has a size */
  GtkWidget *menu;

  QsPoint pointer; /* in the view */
  QsDragKind drag;
  QsPoint drag_anchor; /* in the diagram */
  QsRect band;         /* likewise */
  double pinch_start_zoom;
};

void qs_canvas_add_controllers(QsCanvas *self);
/* To be called after each change to the viewport. */
void qs_canvas_view_changed(QsCanvas *self);
/* Returns: the node whose card is at that point of the view, or QS_NO_HANDLE */
QsHandle qs_canvas_node_at(QsCanvas *self, QsPoint in_view);
