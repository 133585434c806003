/* The picture of a source graph: what is drawn, and where. It knows no colours.
 *
 * A card stands for a node, or for an input or output of the graph. A net is a value that leaves
 * a card, and it has one edge to each card that reads it. Lengths are pixels at a zoom of 1. */
#pragma once

#include "core/diagram/index.h"
#include "core/graph/model.h"

#define QS_NO_CARD G_MAXUINT
#define QS_MAX_EDGE_POINTS 6

typedef enum {
  QS_CARD_NODE,
  QS_CARD_MINOR, /* a node on one line: shape arithmetic, or an unfolded Q or DQ */
  QS_CARD_INPUT,
  QS_CARD_OUTPUT,
} QsCardKind;

/* Strings are printable, plain text. */
typedef struct {
  QsCardKind kind;
  QsHandle node; /* QS_NO_HANDLE for an input or output */
  const char *title;
  const char *detail; /* "3×3", or empty */
  int weight;         /* the heaviest path through the cards is drawn straight */
  QsRect box;
} QsCard;

typedef struct {
  guint card;
  QsHandle value;
  QsDtype dtype; /* the integer type when a Q/DQ pair is folded into it */
  const char *shape;
  QsRect label;  /* room for its type and shape */
  QsRect marker; /* room for a few words of warning */
} QsNet;

/* Its segments are horizontal or vertical. */
typedef struct {
  guint net;
  guint from;
  guint to;
  guint n_points;
  QsPoint points[QS_MAX_EDGE_POINTS];
} QsEdge;

/* Reference-counted and unchanging. */
typedef struct {
  QsModel *model;
  gboolean folded;
  GArray *cards; /* of QsCard, producers first */
  GArray *nets;  /* of QsNet */
  GArray *edges; /* of QsEdge, by the card that they end at */
  /* By node handle: its own card, the one that it is folded into, or QS_NO_CARD. */
  guint *card_of_node;
  QsRect bounds;
  QsPoint start;       /* the top of the main path, which runs straight down */
  QsIndex *card_index; /* each of the three has positions in its array as ids */
  QsIndex *edge_index;
  QsIndex *net_index; /* labels and markers */
  GStringChunk *strings;
} QsDiagram;

/* Constants are always inside the card that reads them. With @folded so are their Q and DQ
 * nodes, and other Q/DQ pairs are inside edges. The same model always gives the same picture, in
 * O(n log n) time. Fails only on cancellation. Returns: (transfer full) */
QsDiagram *qs_diagram_new(QsModel *model, gboolean folded, const QsJob *job, GError **error);
QsDiagram *qs_diagram_ref(QsDiagram *diagram);
void qs_diagram_unref(QsDiagram *diagram);

static inline QsCard *
qs_diagram_card(const QsDiagram *diagram, guint card)
{
  return &g_array_index(diagram->cards, QsCard, card);
}

static inline QsNet *
qs_diagram_net(const QsDiagram *diagram, guint net)
{
  return &g_array_index(diagram->nets, QsNet, net);
}

static inline QsEdge *
qs_diagram_edge(const QsDiagram *diagram, guint edge)
{
  return &g_array_index(diagram->edges, QsEdge, edge);
}

/* Whether @node has a card of its own. */
gboolean qs_diagram_shows(const QsDiagram *diagram, QsHandle node);

/* Returns: the card at @point, or QS_NO_CARD */
guint qs_diagram_pick(const QsDiagram *diagram, QsPoint point);

typedef enum {
  QS_STEP_UP,
  QS_STEP_DOWN,
  QS_STEP_LEFT,
  QS_STEP_RIGHT,
} QsStep;

/* Where an arrow key leads: up and down along the straightest edge, sideways along the row.
 * Returns: a node's card, or QS_NO_CARD */
guint qs_diagram_step(const QsDiagram *diagram, guint card, QsStep step);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsDiagram, qs_diagram_unref)
