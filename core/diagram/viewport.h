/* The part of a diagram that a view shows, and the arithmetic of panning and zooming. */
#pragma once

#include "core/diagram/rect.h"

#define QS_MAX_ZOOM 3.0
/* Below this, cards show only their titles. */
#define QS_READABLE_ZOOM 0.55

typedef struct {
  QsPoint origin; /* the point of the diagram at the view's top left */
  double zoom;    /* view pixels for each of the diagram's */
  double width;   /* of the view */
  double height;
  QsRect bounds; /* of the diagram, which cannot be panned out of view */
} QsViewport;

QsPoint qs_viewport_to_diagram(const QsViewport *viewport, QsPoint in_view);
QsPoint qs_viewport_to_view(const QsViewport *viewport, QsPoint in_diagram);
/* What it shows of the diagram. */
QsRect qs_viewport_area(const QsViewport *viewport);

/* Keeps the middle of the top edge where it is. */
void qs_viewport_resize(QsViewport *viewport, double width, double height);
/* Moves @in_diagram to @in_view, as far as the bounds allow. */
void qs_viewport_pin(QsViewport *viewport, QsPoint in_diagram, QsPoint in_view);
/* The same for the user's hand, which a view beyond the bounds does not jump away from. */
void qs_viewport_drag(QsViewport *viewport, QsPoint in_diagram, QsPoint in_view);
/* The same, whatever the bounds. */
void qs_viewport_hold(QsViewport *viewport, QsPoint in_diagram, QsPoint in_view);
/* Moves the view by so many of its own pixels. */
void qs_viewport_pan(QsViewport *viewport, double dx, double dy);
void qs_viewport_center(QsViewport *viewport, QsPoint in_diagram);
/* What is at @in_view stays there. */
void qs_viewport_zoom(QsViewport *viewport, double zoom, QsPoint in_view);
/* Shows the whole diagram. */
void qs_viewport_fit(QsViewport *viewport);
/* Shows @start, the top of the main path, at a readable size, and all of @opening's width if
 * that allows. */
void qs_viewport_home(QsViewport *viewport, QsPoint start, QsRect opening);
/* Makes @area readable, or @core, a part of it, if it is too large. Moves only if it must. */
void qs_viewport_reveal(QsViewport *viewport, QsRect area, QsRect core);
