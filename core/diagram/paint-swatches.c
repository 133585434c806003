/* Cards from afar. Those that share a pixel row are merged before cairo sees them, so a frame
 * costs one pass over the cards in view and a rectangle for each run of pixels. */
#include "core/diagram/painter.h"

#include <math.h>

#define MIN_WIDTH 3

typedef struct {
  int left, right, top, bottom;
  guint rank;
  QsColor color;
} Swatch;

typedef struct {
  const QsLook *look;
  QsRect area;
  QsRect frame;
  double x_scale, y_scale;
  GArray *swatches;
} Gatherer;

/* Cards come roughly from top to bottom, so only the newest few can share a swatch. */
#define RECENT 8

static gboolean
gather(guint position, gpointer data)
{
  Gatherer *gatherer = data;
  const QsLook *look = gatherer->look;
  const QsCardLook *card = &look->cards[position];
  const QsRect *box = &qs_diagram_card(look->diagram, position)->box;
  GArray *swatches = gatherer->swatches;
  int width = MAX((int)lrint(box->width * gatherer->x_scale), MIN_WIDTH);
  double middle = (box->x + box->width / 2 - gatherer->area.x) * gatherer->x_scale;
  Swatch swatch = {
      .left = (int)lrint(gatherer->frame.x + middle) - width / 2,
      .top = (int)(gatherer->frame.y + (box->y - gatherer->area.y) * gatherer->y_scale),
      .rank = card->selected ? G_MAXUINT
              : card->faded  ? 0
                             : card->prominence + 1u,
  };

  swatch.right = swatch.left + width;
  swatch.bottom = swatch.top + MAX((int)lrint(box->height * gatherer->y_scale), 1);
  for (guint i = swatches->len; i > 0 && i + RECENT > swatches->len; i--) {
    const Swatch *other = &g_array_index(swatches, Swatch, i - 1);

    if (other->top == swatch.top && other->left == swatch.left && other->right >= swatch.right &&
        other->bottom >= swatch.bottom && other->rank >= swatch.rank)
      return FALSE;
  }
  swatch.color = card->selected ? look->theme.selection : card->swatch;
  if (swatch.rank == 0)
    swatch.color = qs_color_mix(swatch.color, look->theme.background, QS_FADED_SHARE);
  g_array_append_val(swatches, swatch);
  return FALSE;
}

static int
compare_swatches(gconstpointer a, gconstpointer b)
{
  const Swatch *first = a, *second = b;

  if (first->rank != second->rank)
    return first->rank < second->rank ? -1 : 1;
  return (first->color > second->color) - (first->color < second->color);
}

guint
qs_paint_swatches(cairo_t *cr, const QsLook *look, QsRect area, QsRect frame)
{
  g_autoptr(GArray) swatches = g_array_new(FALSE, FALSE, sizeof(Swatch));
  Gatherer gatherer = {
      look,    area, frame, frame.width / MAX(area.width, 1), frame.height / MAX(area.height, 1),
      swatches};

  qs_index_search(look->diagram->card_index, area, gather, &gatherer);
  g_array_sort(swatches, compare_swatches);
  for (guint i = 0; i < swatches->len; i++) {
    const Swatch *swatch = &g_array_index(swatches, Swatch, i);

    cairo_rectangle(cr, swatch->left, swatch->top, swatch->right - swatch->left,
                    swatch->bottom - swatch->top);
    if (i + 1 == swatches->len || swatch[1].color != swatch->color) {
      qs_paint_set_color(cr, swatch->color, 1);
      cairo_fill(cr);
    }
  }
  return swatches->len;
}

void
qs_paint_overview(cairo_t *cr, const QsLook *look, QsRect frame)
{
  QsRect bounds = look->diagram->bounds, last = {0};
  QsColor last_color = 0;

  qs_paint_swatches(cr, look, bounds, frame);
  for (guint i = 0; i < look->diagram->cards->len; i++) {
    double share = (qs_diagram_card(look->diagram, i)->box.y - bounds.y) / MAX(bounds.height, 1);
    QsRect tick = {round(frame.x + frame.width) + 1, floor(frame.y + share * frame.height), 3, 1};

    if (!look->cards[i].has_alert || (tick.y == last.y && look->cards[i].alert_color == last_color))
      continue;
    last = tick;
    last_color = look->cards[i].alert_color;
    qs_paint_set_color(cr, last_color, 1);
    cairo_rectangle(cr, tick.x, tick.y, tick.width, tick.height);
    cairo_fill(cr);
  }
}
