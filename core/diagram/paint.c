/* Everything is drawn relative to the viewport's origin: cairo's coordinates have 24 bits. */
#include "core/diagram/paint.h"

#include <math.h>
#include <pango/pangocairo.h>

/* Below this zoom cards lose their titles, and below the next they are only swatches. */
#define TITLE_ZOOM 0.26
#define OUTLINE_ZOOM 0.16
/* With more in view than this, cards are swatches and edges are left out. */
#define MAX_DETAILED 4000

#define CARD_RADIUS 9.0
#define CARD_PADDING 12.0
#define CORNER_RADIUS 9.0
#define ARROW_LENGTH 8.0
#define ARROW_HALF_WIDTH 4.5
#define BADGE_HEIGHT 18.0

typedef enum {
  FONT_TITLE,
  FONT_FAR_TITLE,
  FONT_MINOR,
  FONT_SMALL,
  FONT_BADGE,
  N_FONTS,
} Font;

static const struct {
  double size;
  PangoWeight weight;
} fonts[N_FONTS] = {
    [FONT_TITLE] = {15, PANGO_WEIGHT_BOLD}, [FONT_FAR_TITLE] = {24, PANGO_WEIGHT_BOLD},
    [FONT_MINOR] = {13, PANGO_WEIGHT_BOLD}, [FONT_SMALL] = {12, PANGO_WEIGHT_NORMAL},
    [FONT_BADGE] = {11, PANGO_WEIGHT_BOLD},
};

typedef struct {
  cairo_t *cr;
  const QsLook *look;
  const QsDiagram *diagram;
  double zoom;
  QsPoint origin;
  QsRect area; /* a little more than is in view */
  PangoLayout *layouts[N_FONTS];
  double edge_pixels; /* the width of edges in the view */
  QsPaintCounts counts;
} Painter;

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

/* Text is shaped at its size in the view: cairo puts glyphs on whole pixels, which would space
 * scaled text unevenly. */
static void
create_layouts(Painter *painter, const char *family)
{
  PangoContext *context = pango_cairo_create_context(painter->cr);
  PangoFontDescription *description = pango_font_description_new();
  cairo_font_options_t *options = cairo_font_options_create();

  cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
  cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
  pango_cairo_context_set_font_options(context, options);
  cairo_font_options_destroy(options);

  pango_font_description_set_family(description, family);
  for (Font font = 0; font < N_FONTS; font++) {
    pango_font_description_set_absolute_size(
        description, MAX(round(fonts[font].size * painter->zoom), 1) * PANGO_SCALE);
    pango_font_description_set_weight(description, fonts[font].weight);
    painter->layouts[font] = pango_layout_new(context);
    pango_layout_set_font_description(painter->layouts[font], description);
    pango_layout_set_ellipsize(painter->layouts[font], PANGO_ELLIPSIZE_END);
    pango_layout_set_single_paragraph_mode(painter->layouts[font], TRUE);
  }
  pango_font_description_free(description);
  g_object_unref(context);
}

/* Returns: the width of @text, cut to @room */
static double
shape_text(Painter *painter, Font font, const char *text, double room)
{
  int width;

  pango_layout_set_text(painter->layouts[font], text, -1);
  pango_layout_set_width(painter->layouts[font],
                         pango_units_from_double(CLAMP(room, 1, 1000) * painter->zoom));
  pango_layout_get_size(painter->layouts[font], &width, NULL);
  return pango_units_to_double(width) / painter->zoom;
}

/* Shows the text last shaped in @font, from @x and centered on @y. */
static void
show_text(Painter *painter, Font font, QsColor color, double x, double y)
{
  double zoom = painter->zoom;

  cairo_save(painter->cr);
  cairo_scale(painter->cr, 1 / zoom, 1 / zoom);
  qs_paint_set_color(painter->cr, color, 1);
  cairo_move_to(painter->cr, round(x * zoom), round((y + 0.36 * fonts[font].size) * zoom));
  pango_cairo_show_layout_line(painter->cr,
                               pango_layout_get_line_readonly(painter->layouts[font], 0));
  cairo_new_path(painter->cr);
  cairo_restore(painter->cr);
  painter->counts.n_texts++;
}

/* @align: 0 for left, 1 for right. Returns: the width that it took */
static double
draw_text(Painter *painter, Font font, const char *text, QsColor color, QsRect line, double align)
{
  double width;

  if (!text || !*text || line.width < fonts[font].size)
    return 0;
  width = shape_text(painter, font, text, line.width);
  show_text(painter, font, color, line.x + align * (line.width - width), qs_rect_center(line).y);
  return width;
}

static QsRect
local_rect(const Painter *painter, QsRect rect)
{
  return (QsRect){rect.x - painter->origin.x, rect.y - painter->origin.y, rect.width, rect.height};
}

/* Pulling far points in keeps an edge orthogonal, and its visible part as it is. It covers
 * whole pixels, so a lane that several edges share is no darker than the others. */
static QsPoint
local_point(const Painter *painter, QsPoint point)
{
  QsRect area = painter->area;
  double x = CLAMP(point.x, area.x, area.x + area.width) - painter->origin.x;
  double y = CLAMP(point.y, area.y, area.y + area.height) - painter->origin.y;
  double zoom = painter->zoom, offset = fmod(painter->edge_pixels, 2) / 2;

  return (QsPoint){(round(x * zoom) + offset) / zoom, (round(y * zoom) + offset) / zoom};
}

static double
distance(QsPoint a, QsPoint b)
{
  return fabs(a.x - b.x) + fabs(a.y - b.y);
}

static QsPoint
towards(QsPoint from, QsPoint to, double length)
{
  double share = length / MAX(distance(from, to), 1e-9);
  return (QsPoint){from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share};
}

static void
draw_arrowhead(cairo_t *cr, QsPoint base, QsPoint tip)
{
  double dx = (tip.y - base.y) * ARROW_HALF_WIDTH / ARROW_LENGTH;
  double dy = (tip.x - base.x) * ARROW_HALF_WIDTH / ARROW_LENGTH;

  cairo_move_to(cr, tip.x, tip.y);
  cairo_line_to(cr, base.x + dx, base.y + dy);
  cairo_line_to(cr, base.x - dx, base.y - dy);
  cairo_fill(cr);
}

static void
draw_edge(Painter *painter, const QsEdge *edge, QsColor color)
{
  cairo_t *cr = painter->cr;
  QsPoint previous = local_point(painter, edge->points[0]);
  QsPoint tip = local_point(painter, edge->points[edge->n_points - 1]), base;

  cairo_move_to(cr, previous.x, previous.y);
  for (guint i = 1; i + 1 < edge->n_points; i++) {
    QsPoint corner = local_point(painter, edge->points[i]);
    QsPoint next = local_point(painter, edge->points[i + 1]);
    double radius = MIN(CORNER_RADIUS, MIN(distance(previous, corner), distance(corner, next)) / 2);
    QsPoint in = towards(corner, previous, radius), out = towards(corner, next, radius);
    QsPoint pull_in = towards(corner, previous, 0.45 * radius);
    QsPoint pull_out = towards(corner, next, 0.45 * radius);

    cairo_line_to(cr, in.x, in.y);
    cairo_curve_to(cr, pull_in.x, pull_in.y, pull_out.x, pull_out.y, out.x, out.y);
    previous = corner;
  }
  base = towards(tip, previous, ARROW_LENGTH);
  cairo_line_to(cr, base.x, base.y);
  qs_paint_set_color(cr, color, 1);
  cairo_set_line_width(cr, painter->edge_pixels / painter->zoom);
  cairo_stroke(cr);
  if (painter->zoom >= OUTLINE_ZOOM)
    draw_arrowhead(cr, base, tip);
  painter->counts.n_edges++;
}

static void
draw_edges(Painter *painter)
{
  g_autoptr(GArray) edges = qs_index_list(painter->diagram->edge_index, painter->area);
  /* Of a crowd, an even sample. */
  guint stride = edges->len / MAX_DETAILED + 1;

  for (int flagged = FALSE; flagged <= TRUE; flagged++) {
    painter->edge_pixels = MAX(round((flagged ? 2.2 : 1.6) * painter->zoom), 1);
    for (guint i = 0; i < edges->len; i += stride) {
      const QsEdge *edge = qs_diagram_edge(painter->diagram, g_array_index(edges, guint, i));
      const QsNetLook *net = &painter->look->nets[edge->net];

      if (net->flagged == flagged)
        draw_edge(painter, edge, net->color);
    }
  }
}

static void
draw_marker(Painter *painter, const QsNet *net, const QsNetLook *look)
{
  QsRect room = local_rect(painter, net->marker), pill = room;
  double width = shape_text(painter, FONT_BADGE, look->marker, room.width - 10);
  gboolean is_beside_label = net->marker.y == net->label.y;

  pill.width = MIN(width + 20, room.width);
  pill.x += (room.width - pill.width) * (is_beside_label ? 1 : 0.5);
  qs_paint_rounded_path(painter->cr, qs_rect_grow(pill, -0.5, -0.5), pill.height / 2);
  qs_paint_set_color(painter->cr, qs_color_mix(painter->look->theme.card, look->color, 0.1), 1);
  cairo_fill_preserve(painter->cr);
  qs_paint_set_color(painter->cr, look->color, 1);
  cairo_set_line_width(painter->cr, 1);
  cairo_stroke(painter->cr);
  show_text(painter, FONT_BADGE, look->color, qs_rect_center(pill).x - width / 2,
            qs_rect_center(pill).y);
}

static void
draw_labels(Painter *painter)
{
  g_autoptr(GArray) nets = qs_index_list(painter->diagram->net_index, painter->area);

  for (guint i = 0; i < nets->len; i++) {
    const QsNet *net = qs_diagram_net(painter->diagram, g_array_index(nets, guint, i));
    const QsNetLook *look = &painter->look->nets[g_array_index(nets, guint, i)];
    gboolean is_typed = look->dtype != QS_DTYPE_UNKNOWN;
    g_autofree char *text =
        g_strjoin("  ", is_typed ? qs_dtype_short_name(look->dtype) : "", net->shape, NULL);

    if (qs_rect_touches(net->label, painter->area))
      draw_text(painter, FONT_SMALL, text,
                look->flagged ? look->color : painter->look->theme.dim_text,
                local_rect(painter, net->label), 0);
    if (look->marker && qs_rect_touches(net->marker, painter->area))
      draw_marker(painter, net, look);
  }
}

/* At the right end of @line. Returns: the width that it took */
static double
draw_badge(Painter *painter, const QsCardLook *look, QsRect line)
{
  double width = shape_text(painter, FONT_BADGE, look->badge, line.width / 2) + 16;
  QsRect pill = {line.x + line.width - width, line.y, width, line.height};

  qs_paint_rounded_path(painter->cr, pill, pill.height / 2);
  qs_paint_set_color(painter->cr, look->badge_color, 1);
  cairo_fill(painter->cr);
  show_text(painter, FONT_BADGE, 0xffffff, pill.x + 8, qs_rect_center(pill).y);
  return width;
}

static void
draw_card_text(Painter *painter, const QsCard *card, const QsCardLook *look, QsRect box)
{
  const QsTheme *theme = &painter->look->theme;
  QsRect whole = qs_rect_grow(box, -CARD_PADDING, 0);
  QsRect top = {whole.x, box.y + 8, whole.width, BADGE_HEIGHT};
  QsRect bottom = {whole.x, box.y + 31, whole.width, BADGE_HEIGHT};
  double taken;

  if (card->kind != QS_CARD_NODE) {
    taken = draw_text(painter, FONT_SMALL, look->figures, look->figures_color, whole, 1);
    whole.width -= taken;
    draw_text(painter, FONT_MINOR, card->title,
              card->kind == QS_CARD_MINOR ? theme->dim_text : theme->text, whole, taken ? 0 : 0.5);
  } else if (painter->zoom < QS_READABLE_ZOOM) {
    draw_text(painter, FONT_FAR_TITLE, card->title, theme->text, whole, 0.5);
  } else {
    top.width -= look->badge ? draw_badge(painter, look, top) + 4 : 0;
    draw_text(painter, FONT_TITLE, card->title, theme->text, top, 0);
    bottom.width -=
        draw_text(painter, FONT_SMALL, look->figures, look->figures_color, bottom, 1) + 6;
    draw_text(painter, FONT_SMALL, look->detail, look->detail_color, bottom, 0);
  }
}

static void
draw_card(Painter *painter, guint position)
{
  static const double dashes[] = {5, 3};
  cairo_t *cr = painter->cr;
  const QsCard *card = qs_diagram_card(painter->diagram, position);
  const QsCardLook *look = &painter->look->cards[position];
  QsRect box = local_rect(painter, card->box);
  double radius = card->node == QS_NO_HANDLE ? box.height / 2 : CARD_RADIUS;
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
    qs_paint_set_color(cr, painter->look->theme.selection, 1);
    cairo_set_line_width(cr, 1.7 * border);
    cairo_stroke(cr);
  }
  if (painter->zoom >= (card->kind == QS_CARD_NODE ? TITLE_ZOOM : 0.45))
    draw_card_text(painter, card, look, box);
  painter->counts.n_cards++;
}

/* Draws those of @cards that have @prominence, on whole pixels, @area filling @frame. */
static guint
draw_swatch_layer(cairo_t *cr, const QsLook *look, const GArray *cards, guint prominence,
                  QsRect area, QsRect frame)
{
  double x_scale = frame.width / MAX(area.width, 1), y_scale = frame.height / MAX(area.height, 1);
  QsRect last = {0};
  guint count = 0;

  for (guint i = 0; i < cards->len; i++) {
    const QsCardLook *card = &look->cards[g_array_index(cards, guint, i)];
    QsRect box = qs_diagram_card(look->diagram, g_array_index(cards, guint, i))->box;
    QsRect swatch;

    if ((card->selected ? G_MAXUINT8 : card->prominence) != prominence)
      continue;
    swatch.width = MAX(round(box.width * x_scale), 3);
    swatch.height = MAX(round(box.height * y_scale), 1);
    swatch.x = round(frame.x + (qs_rect_center(box).x - area.x) * x_scale - swatch.width / 2);
    swatch.y = floor(frame.y + (box.y - area.y) * y_scale);
    if (count > 0 && qs_rect_contains(last, swatch))
      continue;
    qs_paint_set_color(cr, card->selected ? look->theme.selection : card->swatch, 1);
    cairo_rectangle(cr, swatch.x, swatch.y, swatch.width, swatch.height);
    cairo_fill(cr);
    last = swatch;
    count++;
  }
  return count;
}

static guint
draw_swatches(cairo_t *cr, const QsLook *look, const GArray *cards, QsRect area, QsRect frame)
{
  gboolean is_used[G_MAXUINT8 + 1] = {[G_MAXUINT8] = TRUE};
  guint count = 0;

  for (guint i = 0; i < cards->len; i++)
    is_used[look->cards[g_array_index(cards, guint, i)].prominence] = TRUE;
  for (guint prominence = 0; prominence <= G_MAXUINT8; prominence++)
    if (is_used[prominence])
      count += draw_swatch_layer(cr, look, cards, prominence, area, frame);
  return count;
}

void
qs_paint_overview(cairo_t *cr, const QsLook *look, QsRect frame)
{
  g_autoptr(GArray) cards = qs_index_list(look->diagram->card_index, look->diagram->bounds);
  QsRect bounds = look->diagram->bounds;

  draw_swatches(cr, look, cards, bounds, frame);
  for (guint i = 0; i < cards->len; i++) {
    double share = (qs_diagram_card(look->diagram, i)->box.y - bounds.y) / MAX(bounds.height, 1);

    if (look->cards[i].has_alert) {
      qs_paint_set_color(cr, look->cards[i].alert_color, 1);
      cairo_rectangle(cr, round(frame.x + frame.width) + 1, floor(frame.y + share * frame.height),
                      3, 1);
      cairo_fill(cr);
    }
  }
}

QsPaintCounts
qs_paint_diagram(cairo_t *cr, const QsLook *look, const QsViewport *viewport,
                 const char *font_family)
{
  double zoom = viewport->zoom;
  Painter painter = {
      .cr = cr,
      .look = look,
      .diagram = look->diagram,
      .zoom = zoom,
      /* On a whole pixel, so that lines do not shimmer while panning. */
      .origin = {round(viewport->origin.x * zoom) / zoom, round(viewport->origin.y * zoom) / zoom},
      .area = qs_rect_grow(qs_viewport_area(viewport), 32 + 4 / zoom, 32 + 4 / zoom),
  };
  g_autoptr(GArray) cards = qs_index_list(look->diagram->card_index, painter.area);
  gboolean has_outlines = zoom >= OUTLINE_ZOOM && cards->len <= MAX_DETAILED;

  qs_paint_set_color(cr, look->theme.background, 1);
  cairo_rectangle(cr, 0, 0, viewport->width, viewport->height);
  cairo_fill(cr);

  create_layouts(&painter, font_family);
  cairo_save(cr);
  cairo_scale(cr, zoom, zoom);
  if (cards->len <= MAX_DETAILED)
    draw_edges(&painter);
  if (has_outlines) {
    for (guint i = 0; i < cards->len; i++)
      draw_card(&painter, g_array_index(cards, guint, i));
    if (zoom >= QS_READABLE_ZOOM)
      draw_labels(&painter);
  }
  cairo_restore(cr);
  for (Font font = 0; font < N_FONTS; font++)
    g_object_unref(painter.layouts[font]);

  if (!has_outlines)
    painter.counts.n_cards = draw_swatches(cr, look, cards, qs_viewport_area(viewport),
                                           (QsRect){0, 0, viewport->width, viewport->height});
  return painter.counts;
}
