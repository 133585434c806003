/* Plane geometry in doubles: a long graph is taller than a float can count. */
#pragma once

#include <glib.h>

typedef struct {
  double x, y;
} QsPoint;

typedef struct {
  double x, y, width, height;
} QsRect;

static inline QsRect
qs_rect_between(QsPoint a, QsPoint b)
{
  QsPoint corner = {MIN(a.x, b.x), MIN(a.y, b.y)};
  return (QsRect){corner.x, corner.y, MAX(a.x, b.x) - corner.x, MAX(a.y, b.y) - corner.y};
}

static inline QsRect
qs_rect_union(QsRect a, QsRect b)
{
  return qs_rect_between(
      (QsPoint){MIN(a.x, b.x), MIN(a.y, b.y)},
      (QsPoint){MAX(a.x + a.width, b.x + b.width), MAX(a.y + a.height, b.y + b.height)});
}

/* Negative amounts shrink it. */
static inline QsRect
qs_rect_grow(QsRect rect, double dx, double dy)
{
  return (QsRect){rect.x - dx, rect.y - dy, rect.width + 2 * dx, rect.height + 2 * dy};
}

static inline QsPoint
qs_rect_center(QsRect rect)
{
  return (QsPoint){rect.x + rect.width / 2, rect.y + rect.height / 2};
}

/* Borders count, so lines and points can touch too. */
static inline gboolean
qs_rect_touches(QsRect a, QsRect b)
{
  return a.x <= b.x + b.width && b.x <= a.x + a.width && a.y <= b.y + b.height &&
         b.y <= a.y + a.height;
}

static inline gboolean
qs_rect_contains(QsRect outer, QsRect inner)
{
  return outer.x <= inner.x && inner.x + inner.width <= outer.x + outer.width &&
         outer.y <= inner.y && inner.y + inner.height <= outer.y + outer.height;
}
