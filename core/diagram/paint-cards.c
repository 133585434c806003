/* One card, with as many of its words as can be read at the zoom. */
#include "core/diagram/painter.h"

/* Below this zoom cards lose their titles. */
#define TITLE_ZOOM 0.26
#define PADDING 12.0
#define ALERT_RADIUS 8.0

/* At the right end of @line. Returns: the width that it took */
static double
draw_badge(QsPainter *painter, const QsCardLook *look, QsRect line)
{
  double width = qs_painter_shape(painter, QS_FONT_BADGE, look->badge, line.width / 2) + 16;
  QsRect pill = {line.x + line.width - width, line.y, width, line.height};

  qs_paint_rounded_path(painter->cr, pill, pill.height / 2);
  qs_paint_set_color(painter->cr, look->badge_color, 1);
  cairo_fill(painter->cr);
  qs_painter_show(painter, QS_FONT_BADGE, 0xffffff, pill.x + 8, qs_rect_center(pill).y);
  return width;
}

/* A “!” in a disc, so that a finding shows whatever the colours are. */
static void
draw_alert(QsPainter *painter, const QsCardLook *look, QsPoint center)
{
  cairo_t *cr = painter->cr;

  cairo_arc(cr, center.x, center.y, ALERT_RADIUS, 0, 2 * G_PI);
  qs_paint_set_color(cr, look->alert_color, 1);
  cairo_fill(cr);
  cairo_rectangle(cr, center.x - 1, center.y - 5, 2, 6);
  cairo_rectangle(cr, center.x - 1, center.y + 3, 2, 2);
  qs_paint_set_color(cr, painter->look->theme.background, 1);
  cairo_fill(cr);
}

static gboolean
is_large(const QsCard *card)
{
  return card->kind == QS_CARD_NODE || card->kind == QS_CARD_SCOPE;
}

/* In @smaller if @font would cut it short. */
static void
write_title(QsPainter *painter, const QsCard *card, QsFont font, QsFont smaller, QsRect line,
            double align)
{
  const QsTheme *theme = &painter->look->theme;
  double width = qs_painter_shape(painter, font, card->title, line.width);

  if (pango_layout_is_ellipsized(painter->layouts[font]))
    width = qs_painter_shape(painter, font = smaller, card->title, line.width);
  qs_painter_show(painter, font, card->kind == QS_CARD_MINOR ? theme->dim_text : theme->text,
                  line.x + align * (line.width - width), qs_rect_center(line).y);
}

static void
write_from_afar(QsPainter *painter, const QsCard *card, QsRect box)
{
  write_title(painter, card, is_large(card) ? QS_FONT_FAR_TITLE : QS_FONT_FAR_MINOR,
              is_large(card) ? QS_FONT_FAR_MINOR : QS_FONT_MINOR, qs_rect_grow(box, -6, 0), 0.5);
}

static void
write_line(QsPainter *painter, const QsCard *card, const QsCardLook *look, QsRect box)
{
  QsRect line = qs_rect_grow(box, -PADDING, 0);
  const char *aside = look->figures && *look->figures ? look->figures : card->detail;
  double taken =
      qs_painter_write(painter, QS_FONT_SMALL, aside, look->figures_color,
                       (QsRect){line.x + line.width / 2, line.y, line.width / 2, line.height}, 1);

  line.width -= taken;
  write_title(painter, card, QS_FONT_MINOR, QS_FONT_BADGE, line, taken > 0 ? 0 : 0.5);
}

static void
write_card(QsPainter *painter, const QsCard *card, const QsCardLook *look, QsRect box)
{
  QsRect top = {box.x + PADDING, box.y + 8, box.width - 2 * PADDING, QS_BADGE_HEIGHT};
  QsRect bottom = {top.x, box.y + 31, top.width, top.height};

  top.width -= look->badge ? draw_badge(painter, look, top) + 4 : 0;
  if (card->kind == QS_CARD_SCOPE) {
    double taken =
        qs_painter_write(painter, QS_FONT_TITLE, "+", painter->look->theme.dim_text, top, 0) + 6;

    top = (QsRect){top.x + taken, top.y, top.width - taken, top.height};
  }
  write_title(painter, card, QS_FONT_TITLE, QS_FONT_MINOR, top, 0);
  bottom.width -=
      qs_painter_write(painter, QS_FONT_SMALL, look->figures, look->figures_color, bottom, 1) + 6;
  qs_painter_write(painter, QS_FONT_SMALL, look->detail, look->detail_color, bottom, 0);
}

void
qs_painter_draw_card(QsPainter *painter, guint position)
{
  static const double dashes[] = {5, 3};
  cairo_t *cr = painter->cr;
  const QsCard *card = qs_diagram_card(painter->diagram, position);
  const QsCardLook *look = &painter->look->cards[position];
  QsRect box = qs_painter_localize(painter, card->box);
  double radius = qs_card_is_terminal(card) ? box.height / 2 : QS_CARD_RADIUS;
  double border = MAX(1.5, 1 / painter->zoom);

  qs_paint_rounded_path(cr, qs_rect_grow(box, -border / 2, -border / 2), radius);
  qs_paint_set_color(cr, look->fill, 1);
  cairo_fill_preserve(cr);
  qs_paint_set_color(cr, look->border, 1);
  cairo_set_line_width(cr, border);
  cairo_set_dash(cr, dashes, look->dashed && painter->zoom >= TITLE_ZOOM ? 2 : 0, 0);
  cairo_stroke(cr);
  cairo_set_dash(cr, NULL, 0, 0);
  if (look->selected) {
    qs_paint_rounded_path(cr, qs_rect_grow(box, 2 * border, 2 * border), radius + 3);
    qs_paint_outline(cr, painter->look->theme.selection, 1.7 * border);
  }
  if (painter->zoom >= QS_READABLE_ZOOM)
    (is_large(card) ? write_card : write_line)(painter, card, look, box);
  else if (painter->zoom >= TITLE_ZOOM)
    write_from_afar(painter, card, box);
  if (look->faded && !look->selected) {
    cairo_rectangle(cr, box.x, box.y, box.width, box.height);
    qs_paint_set_color(cr, painter->look->theme.background, QS_FADED_SHARE);
    cairo_fill(cr);
  }
  if (look->has_alert && !look->faded && painter->zoom >= TITLE_ZOOM)
    draw_alert(painter, look, (QsPoint){box.x + 1, box.y + 1});
  painter->counts.n_cards++;
}
