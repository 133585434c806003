/* Colours and outlines that all parts of the painter use. */
#include "core/diagram/painter.h"

void
qs_paint_set_color(cairo_t *cr, QsColor color, double alpha)
{
  cairo_set_source_rgba(cr, ((color >> 16) & 0xff) / 255.0, ((color >> 8) & 0xff) / 255.0,
                        (color & 0xff) / 255.0, alpha);
}

void
qs_paint_rounded_path(cairo_t *cr, QsRect rect, double radius)
{
  double r = MIN(radius, MIN(rect.width, rect.height) / 2);
  double right = rect.x + rect.width - r, bottom = rect.y + rect.height - r;

  cairo_new_sub_path(cr);
  cairo_arc(cr, rect.x + r, rect.y + r, r, G_PI, 1.5 * G_PI);
  cairo_arc(cr, right, rect.y + r, r, 1.5 * G_PI, 2 * G_PI);
  cairo_arc(cr, right, bottom, r, 0, 0.5 * G_PI);
  cairo_arc(cr, rect.x + r, bottom, r, 0.5 * G_PI, G_PI);
  cairo_close_path(cr);
}

void
qs_paint_outline(cairo_t *cr, QsColor color, double width)
{
  qs_paint_set_color(cr, color, 1);
  cairo_set_line_width(cr, width);
  cairo_stroke(cr);
}
