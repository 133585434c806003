/* Cuts the graph into vertical chains, and packs them against both sides of the main path.
 *
 * Each chain hangs on the one that it was reached from. Short ones are packed first, and a
 * chain's branches right after it, so nested branches do not cross. */
#include "core/diagram/layout.h"

#include "core/diagram/skyline.h"

#define COLUMN_GAP 22.0
#define NO_CHAIN G_MAXUINT
#define NO_LINK G_MAXUINT

typedef enum {
  SIDE_RIGHT,
  SIDE_LEFT,
  N_SIDES,
} Side;

/* One direction of a line between two items. */
typedef struct {
  guint item; /* at the far end */
  guint net;
  guint next;
  gboolean is_down;
  gboolean can_chain; /* it leaves the very end of the upper item */
} Link;

typedef struct {
  guint top;
  guint source;    /* the chain that it was reached from, whose side it takes */
  guint parent;    /* the chain that it is packed after */
  guint first_row; /* of the chain and all that hangs on it */
  guint last_row;
  guint first_child;
  guint next_sibling;
  Side side;
} Chain;

typedef struct {
  QsLayout *layout;
  GArray *links;
  guint *first_link;            /* by item */
  guint *chain_of;              /* by item */
  GArray *chains;               /* the main path is the first; parents come before their children */
  QsSkyline *skylines[N_SIDES]; /* by channel: how far from x = 0 each side is taken */
} Packer;

static Chain *
chain_at(const Packer *packer, guint chain)
{
  return &g_array_index(packer->chains, Chain, chain);
}

static const Link *
link_at(const Packer *packer, guint link)
{
  return &g_array_index(packer->links, Link, link);
}

static void
add_links(Packer *packer, guint upper, guint lower, guint net)
{
  gboolean can_chain = qs_layout_item(packer->layout, upper)->last_row + 1 ==
                       qs_layout_item(packer->layout, lower)->first_row;
  Link down = {lower, net, packer->first_link[upper], TRUE, can_chain};
  Link up = {upper, net, packer->first_link[lower], FALSE, can_chain};

  packer->first_link[upper] = packer->links->len;
  g_array_append_val(packer->links, down);
  packer->first_link[lower] = packer->links->len;
  g_array_append_val(packer->links, up);
}

/* Backwards, so that each item's list is in the order of the edges. */
static void
link_items(Packer *packer)
{
  for (guint i = packer->layout->diagram->edges->len; i-- > 0;) {
    const QsEdge *edge = qs_diagram_edge(packer->layout->diagram, i);
    guint lane = packer->layout->lane_of_edge[i];

    if (lane != QS_NO_ITEM)
      add_links(packer, edge->from, lane, edge->net);
    add_links(packer, lane != QS_NO_ITEM ? lane : edge->from, edge->to, edge->net);
  }
}

/* Returns: (nullable): the link to the heaviest free item that can go on from @item */
static const Link *
choose_link(const Packer *packer, guint item, gboolean down)
{
  const Link *best = NULL;
  gint64 most = G_MININT64;

  for (guint i = packer->first_link[item]; i != NO_LINK; i = link_at(packer, i)->next) {
    const Link *link = link_at(packer, i);
    const QsItem *other = qs_layout_item(packer->layout, link->item);
    gint64 weight = down ? other->downstream : other->upstream;

    if (link->is_down == down && link->can_chain && packer->chain_of[link->item] == NO_CHAIN &&
        weight > most) {
      best = link;
      most = weight;
    }
  }
  return best;
}

/* Returns: the item at that end of the chain */
static guint
extend_chain(Packer *packer, guint item, gboolean down)
{
  for (const Link *link; (link = choose_link(packer, item, down)); item = link->item) {
    qs_layout_join(packer->layout, down ? item : link->item, down ? link->item : item, link->net);
    packer->chain_of[link->item] = packer->chain_of[item];
  }
  return item;
}

static guint
span(const Chain *chain)
{
  return chain->last_row - chain->first_row;
}

static void
add_chain(Packer *packer, guint top, guint source)
{
  const QsLayout *layout = packer->layout;
  Chain chain = {top, source,   source,  qs_layout_item(layout, top)->first_row,
                 0,   NO_CHAIN, NO_CHAIN};

  for (guint item = top; item != QS_NO_ITEM; item = qs_layout_item(layout, item)->below) {
    packer->chain_of[item] = packer->chains->len;
    chain.last_row = qs_layout_item(layout, item)->last_row;
  }
  /* A shared mask would push the short chain that found it to the far outside. */
  if (source != NO_CHAIN && span(&chain) > 4 * (span(chain_at(packer, source)) + 2))
    chain.parent = 0;
  g_array_append_val(packer->chains, chain);
}

static void
grow_chain(Packer *packer, guint seed, guint source)
{
  if (packer->chain_of[seed] != NO_CHAIN)
    return;
  packer->chain_of[seed] = packer->chains->len;
  extend_chain(packer, seed, TRUE);
  add_chain(packer, extend_chain(packer, seed, FALSE), source);
}

static void
cut_into_chains(Packer *packer)
{
  const QsLayout *layout = packer->layout;
  guint next_seed = 0;

  add_chain(packer, layout->main_top, NO_CHAIN);
  for (guint chain = 0; chain < packer->chains->len; chain++) {
    for (guint item = chain_at(packer, chain)->top; item != QS_NO_ITEM;
         item = qs_layout_item(layout, item)->below)
      for (guint i = packer->first_link[item]; i != NO_LINK; i = link_at(packer, i)->next)
        grow_chain(packer, link_at(packer, i)->item, chain);

    /* Parts that nothing connects to the main path hang on it all the same. */
    while (chain + 1 == packer->chains->len && next_seed < layout->items->len)
      grow_chain(packer, next_seed++, 0);
  }
}

static int
compare_spans(gconstpointer a, gconstpointer b, gpointer packer)
{
  const Chain *first = chain_at(packer, *(const guint *)a);
  const Chain *second = chain_at(packer, *(const guint *)b);

  return (span(first) > span(second)) - (span(first) < span(second));
}

/* Lists each chain's children, the shortest first. */
static void
order_children(Packer *packer)
{
  g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(guint));

  for (guint i = packer->chains->len - 1; i > 0; i--) {
    const Chain *chain = chain_at(packer, i);
    Chain *parent = chain_at(packer, chain->parent);

    parent->first_row = MIN(parent->first_row, chain->first_row);
    parent->last_row = MAX(parent->last_row, chain->last_row);
  }
  for (guint i = 1; i < packer->chains->len; i++)
    g_array_append_val(order, i);
  g_array_sort_with_data(order, compare_spans, packer);
  for (guint i = order->len; i-- > 0;) {
    Chain *chain = chain_at(packer, g_array_index(order, guint, i));
    Chain *parent = chain_at(packer, chain->parent);

    chain->next_sibling = parent->first_child;
    parent->first_child = g_array_index(order, guint, i);
  }
}

static double
reach(const QsItem *item, Side side)
{
  return side == SIDE_RIGHT ? item->right : item->left;
}

/* An item takes the channels above and below it too, which hold its labels and stubs. */
static void
occupy(Packer *packer, const Chain *chain, Side side, double distance)
{
  for (guint i = chain->top; i != QS_NO_ITEM; i = qs_layout_item(packer->layout, i)->below) {
    QsItem *item = qs_layout_item(packer->layout, i);

    item->x = side == SIDE_RIGHT ? distance : 0 - distance;
    qs_skyline_raise(packer->skylines[side], item->first_row, item->last_row + 1,
                     distance + reach(item, side));
  }
}

static double
find_distance(const Packer *packer, const Chain *chain, Side side)
{
  Side inwards = side == SIDE_RIGHT ? SIDE_LEFT : SIDE_RIGHT;
  double distance = 0;

  for (guint i = chain->top; i != QS_NO_ITEM; i = qs_layout_item(packer->layout, i)->below) {
    const QsItem *item = qs_layout_item(packer->layout, i);
    double taken = qs_skyline_highest(packer->skylines[side], item->first_row, item->last_row + 1);

    distance = MAX(distance, taken + COLUMN_GAP + reach(item, inwards));
  }
  return distance;
}

/* Labels make the right side a little wider, which is no reason to leave it. */
#define RIGHT_SIDE_BIAS 130.0

static void
pack_chain(Packer *packer, Chain *chain)
{
  if (chain->source != 0)
    chain->side = chain_at(packer, chain->source)->side;
  else if (find_distance(packer, chain, SIDE_LEFT) + RIGHT_SIDE_BIAS <
           find_distance(packer, chain, SIDE_RIGHT))
    chain->side = SIDE_LEFT;
  occupy(packer, chain, chain->side, find_distance(packer, chain, chain->side));
}

/* Returns: the chain after @chain in a depth-first walk, or NO_CHAIN */
static guint
next_chain(const Packer *packer, guint chain)
{
  if (chain_at(packer, chain)->first_child != NO_CHAIN)
    return chain_at(packer, chain)->first_child;
  while (chain != 0 && chain_at(packer, chain)->next_sibling == NO_CHAIN)
    chain = chain_at(packer, chain)->parent;
  return chain_at(packer, chain)->next_sibling;
}

void
qs_layout_place(QsLayout *layout)
{
  g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(Link));
  g_autoptr(GArray) chains = g_array_new(FALSE, FALSE, sizeof(Chain));
  g_autofree guint *first_link = g_new(guint, layout->items->len);
  g_autofree guint *chain_of = g_new(guint, layout->items->len);
  g_autoptr(QsSkyline) right = qs_skyline_new(layout->n_rows + 1);
  g_autoptr(QsSkyline) left = qs_skyline_new(layout->n_rows + 1);
  Packer packer = {layout, links, first_link, chain_of, chains, {right, left}};

  if (layout->items->len == 0)
    return;
  for (guint i = 0; i < layout->items->len; i++) {
    first_link[i] = NO_LINK;
    chain_of[i] = NO_CHAIN;
  }
  link_items(&packer);
  cut_into_chains(&packer);
  order_children(&packer);

  occupy(&packer, chain_at(&packer, 0), SIDE_LEFT, 0);
  occupy(&packer, chain_at(&packer, 0), SIDE_RIGHT, 0);
  for (guint i = next_chain(&packer, 0); i != NO_CHAIN; i = next_chain(&packer, i))
    pack_chain(&packer, chain_at(&packer, i));
}
