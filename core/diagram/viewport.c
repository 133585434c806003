#include "core/diagram/viewport.h"

#define MARGIN 16.0
/* On opening a graph whose first rows cannot be made to fit. */
#define HOME_ZOOM 0.9
/* The least zoom that is chosen for the user. */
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

/* Along one axis: a long diagram leaves no gap beyond its ends, and a short one stays whole. */
static double
limit_origin(double origin, double start, double length, double view_length, double zoom)
{
  double at_start = start - MARGIN / zoom;
  double at_end = start + length - (view_length - MARGIN) / zoom;

  return CLAMP(origin, MIN(at_start, at_end), MAX(at_start, at_end));
}

void
qs_viewport_pin(QsViewport *viewport, QsPoint in_diagram, QsPoint in_view)
{
  QsRect bounds = viewport->bounds;
  double zoom = viewport->zoom;

  viewport->origin.x =
      limit_origin(in_diagram.x - in_view.x / zoom, bounds.x, bounds.width, viewport->width, zoom);
  viewport->origin.y = limit_origin(in_diagram.y - in_view.y / zoom, bounds.y, bounds.height,
                                    viewport->height, zoom);
}

void
qs_viewport_hold(QsViewport *viewport, QsPoint in_diagram, QsPoint in_view)
{
  viewport->origin = (QsPoint){in_diagram.x - in_view.x / viewport->zoom,
                               in_diagram.y - in_view.y / viewport->zoom};
}

/* A view that is held beyond the limits does not jump back: it only goes no further. */
static double
approach(double now, double wanted, double allowed)
{
  return CLAMP(wanted, MIN(now, allowed), MAX(now, allowed));
}

void
qs_viewport_drag(QsViewport *viewport, QsPoint in_diagram, QsPoint in_view)
{
  QsViewport wanted = *viewport, allowed = *viewport;

  qs_viewport_hold(&wanted, in_diagram, in_view);
  qs_viewport_pin(&allowed, in_diagram, in_view);
  viewport->origin = (QsPoint){approach(viewport->origin.x, wanted.origin.x, allowed.origin.x),
                               approach(viewport->origin.y, wanted.origin.y, allowed.origin.y)};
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
  qs_viewport_drag(viewport, viewport->origin, (QsPoint){-dx, -dy});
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
  QsPoint middle = qs_rect_center(viewport->bounds);

  viewport->zoom = MIN(zoom_to_fit(viewport, viewport->bounds), 1);
  viewport->origin.x = middle.x - viewport->width / 2 / viewport->zoom;
  viewport->origin.y = middle.y - viewport->height / 2 / viewport->zoom;
}

void
qs_viewport_home(QsViewport *viewport, QsPoint start, QsRect opening)
{
  QsRect room = stage(viewport), bounds = viewport->bounds;
  double zoom = room.width / MAX(opening.width, 1);

  if (start.y - bounds.y < room.height / 2)
    start.y = bounds.y;
  viewport->zoom = zoom >= COMFORTABLE_ZOOM ? MIN(zoom, 1) : HOME_ZOOM;
  if (zoom >= COMFORTABLE_ZOOM) {
    double reach = room.width / 2 / viewport->zoom;

    start.x = MAX(MIN(start.x, opening.x + reach), opening.x + opening.width - reach);
  }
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
