/* Merges the cards of a scope into one, and puts cards, nets and edges back in order. */
#include "core/diagram/scopes.h"

#define UNPLACED G_MAXUINT
#define ON_PATH (G_MAXUINT - 1)

/* Returns: (transfer full): by scope, the outermost collapsed one that holds it, if any */
static guint *
find_covers(const QsDiagram *diagram, const char *const *paths)
{
  g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
  guint *covers = g_new(guint, diagram->scopes->len);

  for (; *paths; paths++)
    g_hash_table_add(wanted, (gpointer)*paths);
  for (guint i = 0; i < diagram->scopes->len; i++) {
    const QsScope *scope = qs_diagram_scope(diagram, i);

    covers[i] = scope->parent != QS_NO_SCOPE ? covers[scope->parent] : QS_NO_SCOPE;
    if (covers[i] == QS_NO_SCOPE && g_hash_table_contains(wanted, scope->path))
      covers[i] = i;
  }
  return covers;
}

/* The first card of a collapsed scope becomes the scope's.
 * Returns: (transfer full): by card, the one that it is merged into, or itself */
static guint *
merge_cards(QsDiagram *diagram, const guint *covers)
{
  guint *hosts = g_new(guint, diagram->cards->len);

  for (guint i = 0; i < diagram->cards->len; i++) {
    QsCard *card = qs_diagram_card(diagram, i);
    guint cover = card->scope != QS_NO_SCOPE ? covers[card->scope] : QS_NO_SCOPE;
    QsScope *scope = cover != QS_NO_SCOPE ? qs_diagram_scope(diagram, cover) : NULL;

    hosts[i] = scope && scope->card != QS_NO_CARD ? scope->card : i;
    if (hosts[i] != i) {
      qs_diagram_card(diagram, hosts[i])->weight += MAX(card->weight, 0);
    } else if (scope) {
      scope->card = i;
      *card = (QsCard){QS_CARD_SCOPE,        QS_NO_HANDLE, scope->title, "",
                       MAX(card->weight, 0), QS_CARD_SIZE, cover};
    }
  }
  return hosts;
}

static int
compare_edges(gconstpointer a, gconstpointer b)
{
  const QsEdge *first = a, *second = b;

  if (first->to != second->to)
    return first->to < second->to ? -1 : 1;
  return (first->net > second->net) - (first->net < second->net);
}

/* Moves the ends of the edges to @places, and drops those that vanish or repeat. */
static void
move_edges(QsDiagram *diagram, const guint *places)
{
  guint count = 0;

  for (guint i = 0; i < diagram->edges->len; i++) {
    QsEdge edge = *qs_diagram_edge(diagram, i);

    if (places[edge.from] != places[edge.to])
      *qs_diagram_edge(diagram, count++) = (QsEdge){edge.net, places[edge.from], places[edge.to]};
  }
  g_array_sort(g_array_set_size(diagram->edges, count), compare_edges);
  count = 0;
  for (guint i = 0; i < diagram->edges->len; i++)
    if (count == 0 ||
        compare_edges(qs_diagram_edge(diagram, i), qs_diagram_edge(diagram, count - 1)) != 0)
      *qs_diagram_edge(diagram, count++) = *qs_diagram_edge(diagram, i);
  g_array_set_size(diagram->edges, count);
}

/* A depth-first walk upstream. A scope that an outside node both reads and feeds makes a cycle,
 * whose closing edge is passed over. Returns: (transfer full): by old card, its new position */
static guint *
sort_cards(QsDiagram *diagram, const guint *hosts)
{
  g_autoptr(GArray) old = diagram->cards;
  g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(guint));
  g_autofree guint *next_edge = g_new(guint, old->len);
  guint *places = g_new(guint, old->len);

  diagram->cards = g_array_new(FALSE, FALSE, sizeof(QsCard));
  for (guint i = 0; i < old->len; i++)
    places[i] = next_edge[i] = UNPLACED;
  for (guint i = diagram->edges->len; i-- > 0;)
    next_edge[qs_diagram_edge(diagram, i)->to] = i;
  for (guint start = 0; start < old->len; start++) {
    if (hosts[start] == start && places[start] == UNPLACED)
      g_array_append_val(path, start);
    while (path->len > 0) {
      guint card = g_array_index(path, guint, path->len - 1), edge = next_edge[card]++;

      places[card] = ON_PATH;
      if (edge >= diagram->edges->len || qs_diagram_edge(diagram, edge)->to != card) {
        places[card] = diagram->cards->len;
        g_array_append_val(diagram->cards, g_array_index(old, QsCard, card));
        g_array_set_size(path, path->len - 1);
      } else if (places[qs_diagram_edge(diagram, edge)->from] == UNPLACED) {
        g_array_append_val(path, qs_diagram_edge(diagram, edge)->from);
      }
    }
    places[start] = places[hosts[start]];
  }
  return places;
}

static void
keep_used_nets(QsDiagram *diagram)
{
  g_autoptr(GArray) old = diagram->nets;
  g_autofree guint *ends = g_new0(guint, old->len); /* one past its new position */

  diagram->nets = g_array_new(FALSE, FALSE, sizeof(QsNet));
  for (guint i = 0; i < diagram->edges->len; i++) {
    QsEdge *edge = qs_diagram_edge(diagram, i);

    if (ends[edge->net] == 0) {
      g_array_index(old, QsNet, edge->net).card = edge->from;
      ends[edge->net] =
          g_array_append_val(diagram->nets, g_array_index(old, QsNet, edge->net))->len;
    }
    edge->net = ends[edge->net] - 1;
  }
}

void
qs_diagram_collapse(QsDiagram *diagram, const char *const *paths)
{
  g_autofree guint *covers = find_covers(diagram, paths);
  g_autofree guint *hosts = merge_cards(diagram, covers);
  g_autofree guint *places = NULL;

  move_edges(diagram, hosts);
  places = sort_cards(diagram, hosts);
  move_edges(diagram, places);
  keep_used_nets(diagram);
  for (QsHandle node = 0; node < diagram->model->graph->nodes->len; node++)
    if (diagram->card_of_node[node] != QS_NO_CARD)
      diagram->card_of_node[node] = places[diagram->card_of_node[node]];
  for (guint i = 0; i < diagram->scopes->len; i++)
    if (covers[i] != QS_NO_SCOPE)
      qs_diagram_scope(diagram, i)->card = covers[i] == i
                                               ? places[qs_diagram_scope(diagram, i)->card]
                                               : qs_diagram_scope(diagram, covers[i])->card;
}
