/* Draws a diagram on any cairo surface. */
#pragma once

#include <cairo.h>

#include "core/diagram/look.h"
#include "core/diagram/viewport.h"

/* What a frame held. */
typedef struct {
  guint n_cards;
  guint n_edges;
  guint n_texts;
} QsPaintCounts;

/* Paints the background and what @viewport shows, with less detail the further out it is. */
QsPaintCounts qs_paint_diagram(cairo_t *cr, const QsLook *look, const QsViewport *viewport,
                               const char *font_family);

/* The same for a file, which keeps its detail however many cards there are. */
void qs_paint_page(cairo_t *cr, const QsLook *look, const QsViewport *viewport,
                   gboolean has_legend);

/* Paints a swatch for each card, with the diagram's bounds stretched to fill @frame, and
 * the alerts to its right. */
void qs_paint_overview(cairo_t *cr, const QsLook *look, QsRect frame);

void qs_paint_set_color(cairo_t *cr, QsColor color, double alpha);
void qs_paint_rounded_path(cairo_t *cr, QsRect rect, double radius);
/* Strokes the current path. */
void qs_paint_outline(cairo_t *cr, QsColor color, double width);
