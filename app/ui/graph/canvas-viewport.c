/* The part of the diagram that is in view. */
#include "app/ui/graph/canvas-private.h"

void
qs_canvas_view_changed(QsCanvas *self)
{
  gtk_widget_queue_draw(GTK_WIDGET(self));
  g_signal_emit_by_name(self, "view-changed");
}

const QsViewport *
qs_canvas_get_viewport(QsCanvas *self)
{
  return &self->viewport;
}

void
qs_canvas_set_zoom(QsCanvas *self, double zoom)
{
  qs_viewport_zoom(&self->viewport, zoom,
                   (QsPoint){self->viewport.width / 2, self->viewport.height / 2});
  qs_canvas_view_changed(self);
}

void
qs_canvas_fit(QsCanvas *self)
{
  qs_viewport_fit(&self->viewport);
  qs_canvas_view_changed(self);
}

void
qs_canvas_center(QsCanvas *self, QsPoint in_diagram)
{
  qs_viewport_center(&self->viewport, in_diagram);
  qs_canvas_view_changed(self);
}

guint
qs_canvas_card_at(QsCanvas *self, QsPoint in_view)
{
  return qs_diagram_pick(self->look->diagram, qs_viewport_to_diagram(&self->viewport, in_view));
}
