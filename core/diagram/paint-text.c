#include "core/diagram/painter.h"

#include <math.h>

static const struct {
  double size;
  PangoWeight weight;
} fonts[QS_N_FONTS] = {
    [QS_FONT_TITLE] = {15, PANGO_WEIGHT_BOLD}, [QS_FONT_FAR_TITLE] = {24, PANGO_WEIGHT_BOLD},
    [QS_FONT_MINOR] = {13, PANGO_WEIGHT_BOLD}, [QS_FONT_SMALL] = {12, PANGO_WEIGHT_NORMAL},
    [QS_FONT_BADGE] = {11, PANGO_WEIGHT_BOLD}, [QS_FONT_FAR_MINOR] = {19, PANGO_WEIGHT_BOLD},
};

/* Text is shaped at its size in the view: cairo puts glyphs on whole pixels, which would space
 * scaled text unevenly. */
void
qs_painter_open(QsPainter *painter, const char *family)
{
  PangoContext *context = pango_cairo_create_context(painter->cr);
  PangoFontDescription *description = pango_font_description_new();
  cairo_font_options_t *options = cairo_font_options_create();

  cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
  cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
  pango_cairo_context_set_font_options(context, options);
  cairo_font_options_destroy(options);

  pango_font_description_set_family(description, family);
  for (QsFont font = 0; font < QS_N_FONTS; font++) {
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

double
qs_painter_shape(QsPainter *painter, QsFont font, const char *text, double room)
{
  int width;

  pango_layout_set_text(painter->layouts[font], text, -1);
  pango_layout_set_width(painter->layouts[font],
                         pango_units_from_double(CLAMP(room, 1, 1000) * painter->zoom));
  pango_layout_get_size(painter->layouts[font], &width, NULL);
  return pango_units_to_double(width) / painter->zoom;
}

void
qs_painter_show(QsPainter *painter, QsFont font, QsColor color, double x, double y)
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

double
qs_painter_write(QsPainter *painter, QsFont font, const char *text, QsColor color, QsRect line,
                 double align)
{
  double width;

  if (!text || !*text || line.width < fonts[font].size)
    return 0;
  width = qs_painter_shape(painter, font, text, line.width);
  qs_painter_show(painter, font, color, line.x + align * (line.width - width),
                  qs_rect_center(line).y);
  return width;
}

void
qs_painter_close(QsPainter *painter)
{
  for (QsFont font = 0; font < QS_N_FONTS; font++)
    g_object_unref(painter->layouts[font]);
}
