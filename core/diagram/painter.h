/* What the files that paint share. Private to the diagram. */
#pragma once

#include <pango/pangocairo.h>

#include "core/diagram/paint.h"

#define QS_CARD_RADIUS 9.0
#define QS_BADGE_HEIGHT 18.0
/* Of the background, in what is off the path that is traced. */
#define QS_FADED_SHARE 0.72

typedef enum {
  QS_FONT_TITLE,
  QS_FONT_FAR_TITLE,
  QS_FONT_MINOR,
  QS_FONT_FAR_MINOR,
  QS_FONT_SMALL,
  QS_FONT_BADGE,
  QS_N_FONTS,
} QsFont;

typedef struct {
  cairo_t *cr;
  const QsLook *look;
  const QsDiagram *diagram;
  double zoom;
  QsPoint origin;
  QsRect area; /* a little more than is in view */
  PangoLayout *layouts[QS_N_FONTS];
  double edge_pixels; /* the width of edges in the view */
  guint max_detailed;
  QsPaintCounts counts;
} QsPainter;

/* From the diagram's coordinates to those that are drawn in. */
static inline QsRect
qs_painter_localize(const QsPainter *painter, QsRect rect)
{
  return (QsRect){rect.x - painter->origin.x, rect.y - painter->origin.y, rect.width, rect.height};
}

void qs_painter_draw_card(QsPainter *painter, guint position);

/* Make and free the layouts. */
void qs_painter_open(QsPainter *painter, const char *family);
void qs_painter_close(QsPainter *painter);

/* Returns: the width of @text, cut to @room */
double qs_painter_shape(QsPainter *painter, QsFont font, const char *text, double room);
/* Shows the text last shaped in @font, from @x and centered on @y. */
void qs_painter_show(QsPainter *painter, QsFont font, QsColor color, double x, double y);
/* Both. @align: 0 for left, 1 for right. Returns: the width that it took */
double qs_painter_write(QsPainter *painter, QsFont font, const char *text, QsColor color,
                        QsRect line, double align);

/* Draws the cards in @area as patches of colour, @area filling @frame. Returns: how many */
guint qs_paint_swatches(cairo_t *cr, const QsLook *look, QsRect area, QsRect frame);
