#include "core/diagram/diagram.h"

#include "core/graph/counted.h"

#include <math.h>

#include "core/diagram/fold.h"
#include "core/diagram/layout.h"
#include "core/diagram/scopes.h"

#define OPENING_HEIGHT 640.0

static void
add_entry(GArray *entries, QsRect rect, guint id)
{
  QsIndexEntry entry = {rect, id};
  g_array_append_val(entries, entry);
}

static QsIndex *
index_entries(QsDiagram *diagram, GArray *entries)
{
  for (guint i = 0; i < entries->len; i++)
    diagram->bounds = qs_rect_union(diagram->bounds, g_array_index(entries, QsIndexEntry, i).rect);
  return qs_index_new(entries);
}

static void
index_cards_and_edges(QsDiagram *diagram)
{
  GArray *cards = g_array_new(FALSE, FALSE, sizeof(QsIndexEntry));
  GArray *segments = g_array_new(FALSE, FALSE, sizeof(QsIndexEntry));

  for (guint i = 0; i < diagram->cards->len; i++)
    add_entry(cards, qs_diagram_card(diagram, i)->box, i);
  for (guint i = 0; i < diagram->edges->len; i++) {
    const QsEdge *edge = qs_diagram_edge(diagram, i);
    for (guint point = 1; point < edge->n_points; point++)
      add_entry(segments, qs_rect_between(edge->points[point - 1], edge->points[point]), i);
  }
  diagram->card_index = index_entries(diagram, cards);
  diagram->edge_index = index_entries(diagram, segments);
}

static void
index_nets(QsDiagram *diagram)
{
  GArray *labels = g_array_new(FALSE, FALSE, sizeof(QsIndexEntry));

  for (guint i = 0; i < diagram->nets->len; i++) {
    add_entry(labels, qs_diagram_net(diagram, i)->label, i);
    add_entry(labels, qs_diagram_net(diagram, i)->marker, i);
  }
  diagram->net_index = index_entries(diagram, labels);
}

static void
index_frames(QsDiagram *diagram)
{
  GArray *frames = g_array_new(FALSE, FALSE, sizeof(QsIndexEntry));

  for (guint i = 0; i < diagram->scopes->len; i++)
    if (qs_diagram_scope(diagram, i)->frame.width > 0)
      add_entry(frames, qs_diagram_scope(diagram, i)->frame, i);
  diagram->frame_index = index_entries(diagram, frames);
}

static void
find_opening(QsDiagram *diagram, QsRect top)
{
  g_autoptr(GArray) cards =
      qs_index_list(diagram->card_index,
                    (QsRect){diagram->bounds.x, top.y, diagram->bounds.width, OPENING_HEIGHT});

  diagram->start.y = top.y;
  diagram->opening = top;
  for (guint i = 0; i < cards->len; i++)
    diagram->opening = qs_rect_union(diagram->opening,
                                     qs_diagram_card(diagram, g_array_index(cards, guint, i))->box);
}

static gboolean
lay_out(QsDiagram *diagram, const QsJob *job, GError **error)
{
  g_autoptr(QsLayout) layout = qs_layout_new(diagram);

  if (!qs_job_check(job, error))
    return FALSE;
  qs_layout_place(layout);
  if (!qs_job_check(job, error))
    return FALSE;
  qs_layout_reserve_frames(layout);
  qs_layout_route(layout);
  if (!qs_job_check(job, error))
    return FALSE;
  index_cards_and_edges(diagram);
  qs_layout_place_labels(layout);
  index_nets(diagram);
  qs_layout_place_frames(layout);
  index_frames(diagram);
  if (layout->main_top != QS_NO_ITEM)
    find_opening(diagram, qs_diagram_card(diagram, layout->main_top)->box);
  return TRUE;
}

QsDiagram *
qs_diagram_new(QsModel *model, const QsFolding *folding, const QsJob *job, GError **error)
{
  g_autoptr(QsDiagram) diagram = g_atomic_rc_box_new0(QsDiagram);

  diagram->model = qs_model_ref(model);
  diagram->folded = folding->qdq;
  diagram->cards = g_array_new(FALSE, FALSE, sizeof(QsCard));
  diagram->nets = g_array_new(FALSE, FALSE, sizeof(QsNet));
  diagram->edges = g_array_new(FALSE, FALSE, sizeof(QsEdge));
  diagram->scopes = g_array_new(FALSE, FALSE, sizeof(QsScope));
  diagram->strings = g_string_chunk_new(4096);
  qs_diagram_fold(diagram, folding->shapes);
  qs_diagram_find_scopes(diagram);
  if (folding->collapsed && *folding->collapsed)
    qs_diagram_collapse(diagram, (const char *const *)folding->collapsed);
  if (!qs_job_check(job, error) || !lay_out(diagram, job, error))
    return NULL;
  return g_steal_pointer(&diagram);
}

static void
clear_diagram(QsDiagram *diagram)
{
  g_clear_pointer(&diagram->card_index, qs_index_free);
  g_clear_pointer(&diagram->edge_index, qs_index_free);
  g_clear_pointer(&diagram->net_index, qs_index_free);
  g_clear_pointer(&diagram->frame_index, qs_index_free);
  g_array_unref(diagram->scopes);
  g_array_unref(diagram->cards);
  g_array_unref(diagram->nets);
  g_array_unref(diagram->edges);
  g_free(diagram->card_of_node);
  g_free(diagram->scope_of_node);
  g_free(diagram->is_shown);
  g_string_chunk_free(diagram->strings);
  qs_model_unref(diagram->model);
}

QS_DEFINE_COUNTED(QsDiagram, qs_diagram, clear_diagram)

guint
qs_diagram_pick(const QsDiagram *diagram, QsPoint point)
{
  g_autoptr(GArray) cards = qs_index_list(diagram->card_index, qs_rect_between(point, point));
  return cards->len > 0 ? g_array_index(cards, guint, 0) : QS_NO_CARD;
}

guint
qs_diagram_pick_frame(const QsDiagram *diagram, QsPoint point)
{
  QsRect spot = qs_rect_between(point, point);
  g_autoptr(GArray) scopes = qs_index_list(diagram->frame_index, spot);

  for (guint i = scopes->len; i-- > 0;)
    if (qs_rect_touches(qs_diagram_scope(diagram, g_array_index(scopes, guint, i))->handle, spot))
      return g_array_index(scopes, guint, i);
  return QS_NO_SCOPE;
}

/* The edges are in order, so one sweep is enough unless the graph has a cycle. */
void
qs_diagram_trace(const QsDiagram *diagram, gboolean upstream, gboolean *reached)
{
  guint count = diagram->edges->len;

  for (gboolean has_grown = TRUE; has_grown;) {
    has_grown = FALSE;
    for (guint i = 0; i < count; i++) {
      const QsEdge *edge = qs_diagram_edge(diagram, upstream ? count - 1 - i : i);
      guint near = upstream ? edge->to : edge->from, far = upstream ? edge->from : edge->to;

      if (reached[near] && !reached[far])
        has_grown = reached[far] = TRUE;
    }
  }
}

static GArray *
list_neighbors(const QsDiagram *diagram, guint card, QsDirection step)
{
  QsRect box = qs_diagram_card(diagram, card)->box;
  double y = qs_rect_center(box).y, width = diagram->bounds.width;
  GArray *neighbors;

  if (step == QS_DIRECTION_LEFT)
    return qs_index_list(diagram->card_index, (QsRect){box.x - 1 - width, y, width, 0});
  if (step == QS_DIRECTION_RIGHT)
    return qs_index_list(diagram->card_index, (QsRect){box.x + box.width + 1, y, width, 0});

  neighbors = g_array_new(FALSE, FALSE, sizeof(guint));
  for (guint i = 0; i < diagram->edges->len; i++) {
    const QsEdge *edge = qs_diagram_edge(diagram, i);
    if (step == QS_DIRECTION_UP && edge->to == card)
      g_array_append_val(neighbors, edge->from);
    else if (step == QS_DIRECTION_DOWN && edge->from == card)
      g_array_append_val(neighbors, edge->to);
  }
  return neighbors;
}

guint
qs_diagram_step(const QsDiagram *diagram, guint card, QsDirection step)
{
  g_autoptr(GArray) neighbors = list_neighbors(diagram, card, step);
  QsPoint here = qs_rect_center(qs_diagram_card(diagram, card)->box);
  double least = INFINITY;
  guint nearest = QS_NO_CARD;

  for (guint i = 0; i < neighbors->len; i++) {
    const QsCard *other = qs_diagram_card(diagram, g_array_index(neighbors, guint, i));
    QsPoint there = qs_rect_center(other->box);
    double distance = fabs(there.x - here.x) + fabs(there.y - here.y);

    if (!qs_card_is_terminal(other) && distance < least) {
      least = distance;
      nearest = g_array_index(neighbors, guint, i);
    }
  }
  return nearest;
}
