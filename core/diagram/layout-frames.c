/* The frames around open scopes. The rows make room for them, but the columns know nothing of
 * them: a frame that would take in a card of another scope is left out. */
#include "core/diagram/layout.h"

#include <math.h>

#define SIDE_ROOM 8.0
#define BOTTOM_ROOM 8.0
/* Of the margin that a card keeps clear, the part that lies outside its frame. */
#define OUTER_MARGIN 18.0
#define LANE_MARGIN 32.0
#define TITLE_CHAR_WIDTH 7.5

struct QsSpan {
  guint first_row; /* G_MAXUINT for a scope without a frame */
  guint last_row;
  guint n_above; /* frames that start with it, counting inwards and itself */
  guint n_below;
  double left;
  double right;
};

/* A collapsed scope's card is in the scope around it. */
static guint
frame_of_card(const QsDiagram *diagram, guint position)
{
  const QsCard *card = qs_diagram_card(diagram, position);
  return card->kind == QS_CARD_SCOPE ? qs_diagram_scope(diagram, card->scope)->parent : card->scope;
}

static void
stretch(QsSpan *span, const QsSpan *inner)
{
  if (inner->first_row <= span->first_row)
    span->n_above = MAX(inner->first_row < span->first_row ? 0 : span->n_above, inner->n_above + 1);
  if (inner->last_row >= span->last_row)
    span->n_below = MAX(inner->last_row > span->last_row ? 0 : span->n_below, inner->n_below + 1);
  span->first_row = MIN(span->first_row, inner->first_row);
  span->last_row = MAX(span->last_row, inner->last_row);
}

static void
widen(QsSpan *span, double left, double right)
{
  span->left = MIN(span->left, left);
  span->right = MAX(span->right, right);
}

void
qs_layout_reserve_frames(QsLayout *layout)
{
  const QsDiagram *diagram = layout->diagram;

  layout->spans = g_new(QsSpan, diagram->scopes->len);
  for (guint i = 0; i < diagram->scopes->len; i++)
    layout->spans[i] = (QsSpan){.first_row = G_MAXUINT, .left = INFINITY, .right = -INFINITY};
  for (guint i = 0; i < diagram->cards->len; i++) {
    guint row = qs_layout_item(layout, i)->first_row;

    if (frame_of_card(diagram, i) != QS_NO_SCOPE)
      stretch(&layout->spans[frame_of_card(diagram, i)], &(QsSpan){row, row});
  }
  for (guint i = diagram->scopes->len; i-- > 0;) {
    const QsSpan *span = &layout->spans[i];
    QsLayoutRow *first, *last;

    if (span->first_row == G_MAXUINT)
      continue;
    first = &layout->rows[span->first_row];
    last = &layout->rows[span->last_row];
    first->room_above = MAX(first->room_above, QS_FRAME_TITLE_HEIGHT * span->n_above - 12);
    last->room_below = MAX(last->room_below, BOTTOM_ROOM * span->n_below);
    if (qs_diagram_scope(diagram, i)->parent != QS_NO_SCOPE)
      stretch(&layout->spans[qs_diagram_scope(diagram, i)->parent], span);
  }
}

/* A lane belongs to the innermost frame that it runs in from end to end. */
static void
take_in_cards_and_lanes(QsLayout *layout)
{
  const QsDiagram *diagram = layout->diagram;

  for (guint i = 0; i < diagram->cards->len; i++) {
    const QsItem *item = qs_layout_item(layout, i);

    if (frame_of_card(diagram, i) != QS_NO_SCOPE)
      widen(&layout->spans[frame_of_card(diagram, i)], item->x - item->left + OUTER_MARGIN,
            item->x + MAX(item->right - OUTER_MARGIN, item->left - OUTER_MARGIN));
  }
  for (guint i = 0; i < diagram->edges->len; i++) {
    guint scope = frame_of_card(diagram, qs_diagram_edge(diagram, i)->to);
    const QsItem *lane;

    if (layout->lane_of_edge[i] == QS_NO_ITEM)
      continue;
    lane = qs_layout_item(layout, layout->lane_of_edge[i]);
    while (scope != QS_NO_SCOPE && (lane->first_row < layout->spans[scope].first_row ||
                                    lane->last_row > layout->spans[scope].last_row))
      scope = qs_diagram_scope(diagram, scope)->parent;
    if (scope != QS_NO_SCOPE)
      widen(&layout->spans[scope], lane->x - LANE_MARGIN, lane->x + LANE_MARGIN);
  }
}

typedef struct {
  const QsDiagram *diagram;
  guint scope;
} Owner;

static gboolean
is_foreign_card(guint card, gpointer data)
{
  const Owner *owner = data;
  return !qs_diagram_scope_holds(owner->diagram, owner->scope,
                                 qs_diagram_card(owner->diagram, card)->scope);
}

void
qs_layout_place_frames(QsLayout *layout)
{
  const QsDiagram *diagram = layout->diagram;

  take_in_cards_and_lanes(layout);
  for (guint i = diagram->scopes->len; i-- > 0;) {
    QsScope *scope = qs_diagram_scope(diagram, i);
    const QsSpan *span = &layout->spans[i];
    const QsLayoutRow *last;
    QsRect frame;

    if (span->first_row == G_MAXUINT)
      continue;
    last = &layout->rows[span->last_row];
    frame = qs_rect_between(
        (QsPoint){span->left - SIDE_ROOM,
                  layout->rows[span->first_row].y - QS_FRAME_TITLE_HEIGHT * span->n_above - 2},
        (QsPoint){span->right + SIDE_ROOM, last->y + last->height +
                                               QS_LABEL_PITCH * MAX(last->n_labels, 1) +
                                               BOTTOM_ROOM * span->n_below + 2});
    if (scope->parent != QS_NO_SCOPE)
      widen(&layout->spans[scope->parent], frame.x, frame.x + frame.width);
    if (qs_index_search(diagram->card_index, frame, is_foreign_card, &(Owner){diagram, i}))
      continue;
    scope->frame = frame;
    scope->handle =
        (QsRect){frame.x, frame.y,
                 MIN(frame.width, 34 + TITLE_CHAR_WIDTH * (double)g_utf8_strlen(scope->title, -1)),
                 QS_FRAME_TITLE_HEIGHT};
  }
}
