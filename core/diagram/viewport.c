#include "core/diagram/viewport.h"

#define MARGIN 16.0
/* The least zoom that is chosen for the user: on opening, and to show several nodes. */
#define HOME_ZOOM 0.9
#define COMFORTABLE_ZOOM 0.75

QsPoint
qs_viewport_to_diagram(const QsViewport *viewport, QsPoint in_view)
{
  return (QsPoint){viewport->origin.x + in_view.x / viewport->zoom,
                   viewport->origin.y + in_view.y / viewport->zoom};
}

QsPoint
qs_viewport_to_view(const QsViewport *viewport, QsPoint in_diagram)
{
  return (QsPoint){(in_diagram.x - viewport->origin.x) * viewport->zoom,
                   (in_diagram.y - viewport->origin.y) * viewport->zoom};
}

QsRect
qs_viewport_area(const QsViewport *viewport)
{
  return (QsRect){viewport->origin.x, viewport->origin.y, viewport->width / viewport->zoom,
                  viewport->height / viewport->zoom};
}

/* The part of the view that is good for showing things, in its own pixels. */
static QsRect
stage(const QsViewport *viewport)
{
  return (QsRect){MARGIN, MARGIN, MAX(viewport->width - 2 * MARGIN, 1),
                  MAX(viewport->height - 2 * MARGIN, 1)};
}

static double
zoom_to_fit(const QsViewport *viewport, QsRect area)
{
  QsRect room = stage(viewport);
  return MIN(room.width / MAX(area.width, 1), room.height / MAX(area.height, 1));
}

void
qs_viewport_pin(QsViewport *viewport, QsPoint in_diagram, QsPoint in_view)
{
  QsRect bounds = viewport->bounds;
  QsPoint middle = qs_rect_center(stage(viewport));
  double x = in_diagram.x + (middle.x - in_view.x) / viewport->zoom;
  double y = in_diagram.y + (middle.y - in_view.y) / viewport->zoom;

  /* The middle of the stage stays over the diagram. */
  viewport->origin.x = CLAMP(x, bounds.x, bounds.x + bounds.width) - middle.x / viewport->zoom;
  viewport->origin.y = CLAMP(y, bounds.y, bounds.y + bounds.height) - middle.y / viewport->zoom;
}

void
qs_viewport_resize(QsViewport *viewport, double width, double height)
{
  viewport->origin.x += (viewport->width - width) / 2 / viewport->zoom;
  viewport->width = width;
  viewport->height = height;
}

void
qs_viewport_pan(QsViewport *viewport, double dx, double dy)
{
  qs_viewport_pin(viewport, viewport->origin, (QsPoint){-dx, -dy});
}

void
qs_viewport_center(QsViewport *viewport, QsPoint in_diagram)
{
  qs_viewport_pin(viewport, in_diagram, qs_rect_center(stage(viewport)));
}

void
qs_viewport_zoom(QsViewport *viewport, double zoom, QsPoint in_view)
{
  QsPoint in_diagram = qs_viewport_to_diagram(viewport, in_view);
  double least = MIN(zoom_to_fit(viewport, viewport->bounds), 0.25);

  viewport->zoom = CLAMP(zoom, least, QS_MAX_ZOOM);
  qs_viewport_pin(viewport, in_diagram, in_view);
}

void
qs_viewport_fit(QsViewport *viewport)
{
  viewport->zoom = MIN(zoom_to_fit(viewport, viewport->bounds), 1);
  qs_viewport_center(viewport, qs_rect_center(viewport->bounds));
}

void
qs_viewport_home(QsViewport *viewport, QsPoint start)
{
  QsRect room = stage(viewport), bounds = viewport->bounds;
  double zoom = CLAMP(room.width / MAX(bounds.width, 1), HOME_ZOOM, 1);
  double slack = (room.width / zoom - bounds.width) / 2, middle = qs_rect_center(bounds).x;

  /* Centered on the main path, unless that would cut off what could be shown. */
  if (slack >= -1)
    start.x = CLAMP(start.x, middle - MAX(slack, 0), middle + MAX(slack, 0));
  if (start.y - bounds.y < room.height / 2)
    start.y = bounds.y;
  viewport->zoom = zoom;
  qs_viewport_pin(viewport, start, (QsPoint){qs_rect_center(room).x, room.y});
}

void
qs_viewport_reveal(QsViewport *viewport, QsRect area, QsRect core)
{
  QsRect room = stage(viewport);
  QsRect shown = qs_rect_between(
      qs_viewport_to_diagram(viewport, (QsPoint){room.x, room.y}),
      qs_viewport_to_diagram(viewport, (QsPoint){room.x + room.width, room.y + room.height}));

  if (zoom_to_fit(viewport, area) < COMFORTABLE_ZOOM)
    area = core;
  if (viewport->zoom >= QS_READABLE_ZOOM && qs_rect_contains(shown, area))
    return;
  if (viewport->zoom < QS_READABLE_ZOOM)
    viewport->zoom = 1;
  viewport->zoom = MIN(viewport->zoom, MAX(zoom_to_fit(viewport, area), COMFORTABLE_ZOOM));
  qs_viewport_center(viewport, qs_rect_center(area));
}
