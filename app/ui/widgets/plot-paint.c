#include "app/ui/widgets/plot-private.h"

#include <math.h>

#include "app/ui/widgets/widgets.h"
#include "core/diagram/paint.h"

#define PADDING 8.0
#define TICK_ROOM 18.0
#define X_TICK_PITCH 90.0
#define Y_TICK_PITCH 36.0
#define RADIUS 4.5
/* With more marks than this, they shrink. */
#define CROWD 120

/* A round step that gives about @count ticks. */
static double
tick_step(const QsAxis *axis, double count)
{
  double rough = fabs(axis->high - axis->low) / MAX(count, 1), power = pow(10, floor(log10(rough)));
  return power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
}

static double
text_width(QsPlot *self, const char *text)
{
  g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(GTK_WIDGET(self), text);
  int width;

  pango_layout_get_pixel_size(layout, &width, NULL);
  return width;
}

QsRect
qs_plot_find_area(QsPlot *self)
{
  g_autofree char *sample = self->y.unit ? g_strconcat("00.00", self->y.unit, NULL) : NULL;
  double left = sample ? text_width(self, sample) + PADDING : 0;

  for (char **row = self->rows; row && *row; row++)
    left = MAX(left, text_width(self, *row) + PADDING);
  return qs_rect_between(
      (QsPoint){left + 1, PADDING},
      (QsPoint){gtk_widget_get_width(GTK_WIDGET(self)) - (left > 0 ? PADDING : 1),
                gtk_widget_get_height(GTK_WIDGET(self)) - (self->x.unit ? TICK_ROOM : PADDING)});
}

static double
share_of(const QsAxis *axis, double value)
{
  return axis->high != axis->low ? CLAMP((value - axis->low) / (axis->high - axis->low), 0, 1)
                                 : 0.5;
}

static QsPoint
place(QsPlot *self, QsRect area, QsPoint point)
{
  return (QsPoint){area.x + area.width * share_of(&self->x, point.x),
                   area.y + area.height * (1 - share_of(&self->y, point.y))};
}

QsRect
qs_plot_place_mark(QsPlot *self, QsRect area, const QsMark *mark)
{
  return qs_rect_between(
      place(self, area, mark->point),
      place(self, area, mark->shape == QS_MARK_BOX ? mark->corner : mark->point));
}

/* @anchor: the share of the text's size that lies left of and above @point */
static void
show_text(QsPlot *self, cairo_t *cr, const char *text, QsColor color, QsPoint point, QsPoint anchor)
{
  g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(GTK_WIDGET(self), text);
  int width, height;

  pango_layout_get_pixel_size(layout, &width, &height);
  point.x = MIN(point.x - anchor.x * width, gtk_widget_get_width(GTK_WIDGET(self)) - width);
  qs_paint_set_color(cr, color, 1);
  cairo_move_to(cr, round(MAX(point.x, 0)), round(MAX(point.y - anchor.y * height, 0)));
  pango_cairo_show_layout(cr, layout);
  cairo_new_path(cr);
}

/* Returns: where it starts, at the left or the bottom */
static QsPoint
draw_across(QsPlot *self, cairo_t *cr, QsRect area, GtkOrientation orientation, double value)
{
  QsPoint at = place(self, area, (QsPoint){value, value});
  gboolean is_upright = orientation == GTK_ORIENTATION_VERTICAL;
  QsPoint start = is_upright ? (QsPoint){floor(at.x) + 0.5, area.y + area.height}
                             : (QsPoint){area.x, floor(at.y) + 0.5};

  cairo_move_to(cr, start.x, start.y);
  cairo_rel_line_to(cr, is_upright ? 0 : area.width, is_upright ? -area.height : 0);
  cairo_stroke(cr);
  return start;
}

static void
draw_ticks(QsPlot *self, cairo_t *cr, QsRect area, GtkOrientation orientation)
{
  gboolean is_x = orientation == GTK_ORIENTATION_VERTICAL;
  const QsAxis *axis = is_x ? &self->x : &self->y;
  const QsTheme *theme = &qs_palette_get()->theme;
  double step =
      tick_step(axis, is_x ? MAX(area.width / X_TICK_PITCH, 5) : area.height / Y_TICK_PITCH);
  double first = ceil(MIN(axis->low, axis->high) / step);

  for (int i = 0; axis->unit && i < 64 && (first + i) * step <= MAX(axis->low, axis->high); i++) {
    g_autofree char *text = g_strdup_printf("%g%s", (first + i) * step + 0.0, axis->unit);
    QsPoint start;

    qs_paint_set_color(cr, theme->border, 0.3);
    start = draw_across(self, cr, area, orientation, (first + i) * step);
    show_text(self, cr, text, theme->dim_text,
              is_x ? (QsPoint){start.x, start.y + 2} : (QsPoint){start.x - 6, start.y},
              is_x ? (QsPoint){0.5, 0} : (QsPoint){1, 0.5});
  }
}

static void
draw_rules(QsPlot *self, cairo_t *cr, QsRect area)
{
  for (guint i = 0; i < self->rules->len; i++) {
    const QsPlotRule *rule = &g_array_index(self->rules, QsPlotRule, i);
    QsPoint start;

    cairo_set_dash(cr, (const double[]){4, 3}, 2, 0);
    qs_paint_set_color(cr, rule->color, 1);
    start = draw_across(self, cr, area, rule->orientation, rule->place);
    cairo_set_dash(cr, NULL, 0, 0);
    if (rule->label)
      show_text(self, cr, rule->label, rule->color, (QsPoint){start.x + 4, start.y},
                (QsPoint){0, start.y > area.y + area.height / 2});
  }
}

/* @before: (nullable): where a line comes from */
static void
draw_mark(cairo_t *cr, const QsMark *mark, QsRect box, const QsRect *before, double radius)
{
  qs_paint_set_color(cr, mark->color, 1);
  if (mark->shape == QS_MARK_BOX) {
    double left = round(box.x), width = round(box.x + box.width) - left;
    cairo_rectangle(cr, left, round(box.y), width > 2 ? width - 1 : MAX(width, 1),
                    round(box.y + box.height) - round(box.y));
  } else if (mark->shape == QS_MARK_DIAMOND) {
    cairo_move_to(cr, box.x, box.y - 1.4 * radius);
    cairo_line_to(cr, box.x + 1.4 * radius, box.y);
    cairo_line_to(cr, box.x, box.y + 1.4 * radius);
    cairo_line_to(cr, box.x - 1.4 * radius, box.y);
  } else if (mark->shape != QS_MARK_LINE) {
    cairo_arc(cr, box.x, box.y, mark->shape == QS_MARK_RING ? 0.85 * radius : radius, 0, 2 * G_PI);
  } else if (before) {
    cairo_move_to(cr, before->x, before->y);
    cairo_line_to(cr, box.x, box.y);
  }
  if (mark->shape == QS_MARK_LINE || mark->shape == QS_MARK_RING)
    cairo_stroke(cr);
  else
    cairo_fill(cr);
}

static void
draw_marks(QsPlot *self, cairo_t *cr, QsRect area, double radius)
{
  const QsMark *last = NULL;
  QsRect before = {0};

  for (guint i = 0; i < self->marks->len; i++) {
    const QsMark *mark = &g_array_index(self->marks, QsMark, i);
    QsRect box = qs_plot_place_mark(self, area, mark);
    gboolean is_alike = last && last->shape == mark->shape && last->color == mark->color;

    if (is_alike && qs_rect_contains(qs_rect_grow(before, 0.5, 0.5), box))
      continue;
    draw_mark(cr, mark, box, is_alike ? &before : NULL, radius);
    last = mark;
    before = box;
  }
  for (guint i = 0; i < self->marks->len; i++) {
    const QsMark *mark = &g_array_index(self->marks, QsMark, i);
    double room = mark->shape == QS_MARK_BOX ? 1.5 : radius + 4;

    if (i != self->hovered && (mark->id == QS_NO_MARK || mark->id != self->current))
      continue;
    qs_paint_rounded_path(cr, qs_rect_grow(qs_plot_place_mark(self, area, mark), room, room), room);
    qs_paint_set_color(cr, qs_palette_get()->theme.selection, mark->id == self->current ? 1 : 0.5);
    cairo_set_line_width(cr, 2);
    cairo_stroke(cr);
  }
}

void
qs_plot_paint(QsPlot *self, cairo_t *cr)
{
  QsRect area = qs_plot_find_area(self);

  cairo_set_line_width(cr, 1);
  draw_ticks(self, cr, area, GTK_ORIENTATION_HORIZONTAL);
  draw_ticks(self, cr, area, GTK_ORIENTATION_VERTICAL);
  for (int row = 0; self->rows && self->rows[row]; row++)
    show_text(self, cr, self->rows[row], qs_palette_get()->theme.text,
              (QsPoint){0, place(self, area, (QsPoint){0, row}).y}, (QsPoint){0, 0.5});
  cairo_set_line_width(cr, 1.6);
  cairo_set_line_cap(cr, CAIRO_LINE_CAP_ROUND);
  draw_marks(self, cr, area, self->marks->len > CROWD ? 2.5 : RADIUS);
  cairo_set_line_width(cr, 1);
  cairo_set_line_cap(cr, CAIRO_LINE_CAP_BUTT);
  draw_rules(self, cr, area);
}
