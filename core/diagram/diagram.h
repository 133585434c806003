/* The picture of a source graph: what is drawn, and where. It knows no colours.
 *
 * A card stands for a node, a collapsed scope, or an input or output of the graph. A net is a value
 * that leaves a card, and it has one edge to each card that reads it. Lengths are pixels at a zoom
 * of 1. */
#pragma once

#include "core/diagram/index.h"
#include "core/graph/model.h"

#define QS_NO_CARD G_MAXUINT
#define QS_NO_SCOPE G_MAXUINT
#define QS_MAX_EDGE_POINTS 6
#define QS_CARD_SIZE ((QsRect){.width = 232, .height = 56})

typedef enum {
  QS_CARD_NODE,
  QS_CARD_MINOR, /* a node on one line: shape arithmetic, or an unfolded Q or DQ */
  QS_CARD_INPUT,
  QS_CARD_OUTPUT,
  QS_CARD_SCOPE,
} QsCardKind;

/* Strings are printable, plain text. */
typedef struct {
  QsCardKind kind;
  QsHandle node; /* QS_NO_HANDLE for an input, an output or a scope */
  const char *title;
  const char *detail; /* "3×3", or empty */
  int weight;         /* the heaviest path through the cards is drawn straight */
  QsRect box;
  guint scope;      /* the innermost that it is in or stands for, or QS_NO_SCOPE */
  const char *name; /* of a QS_CARD_NODE: as much of its end as fits */
} QsCard;

/* The nodes whose names start alike, as with "/layer2/layer2.1/". */
typedef struct {
  const char *path;
  const char *title; /* what it adds to its parent's path */
  guint parent;      /* or QS_NO_SCOPE */
  guint n_nodes;     /* of those that qs_diagram_shows() */
  guint card;        /* that it is collapsed into; QS_NO_CARD while it is open */
  QsRect frame;      /* empty unless it is open and its cards lie together */
  QsRect handle;     /* the frame's title */
} QsScope;

/* What a diagram leaves out. */
typedef struct {
  gboolean qdq;    /* Q/DQ pairs go inside edges, and those of constants inside cards */
  gboolean shapes; /* shape arithmetic goes inside the cards that read its results */
  GStrv collapsed; /* (nullable): paths of scopes */
} QsFolding;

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
  GArray *cards;  /* of QsCard, producers first */
  GArray *nets;   /* of QsNet */
  GArray *edges;  /* of QsEdge, by the card that they end at */
  GArray *scopes; /* of QsScope, parents first */
  /* By node handle: its own card, the one that it is folded into, or QS_NO_CARD. */
  guint *card_of_node;
  guint *scope_of_node; /* the innermost, or QS_NO_SCOPE */
  guint8 *is_shown;
  QsRect bounds;
  QsPoint start;       /* the top of the main path, which runs straight down */
  QsRect opening;      /* around the cards of the first few rows from there */
  QsIndex *card_index; /* each has positions in its array as ids */
  QsIndex *edge_index;
  QsIndex *net_index; /* labels and markers */
  QsIndex *frame_index;
  GStringChunk *strings;
} QsDiagram;

/* Constants are always inside the card that reads them. The same model always gives the same
 * picture, in O(n log n) time. Fails only on cancellation. Returns: (transfer full) */
QsDiagram *qs_diagram_new(QsModel *model, const QsFolding *folding, const QsJob *job,
                          GError **error);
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

static inline QsScope *
qs_diagram_scope(const QsDiagram *diagram, guint scope)
{
  return &g_array_index(diagram->scopes, QsScope, scope);
}

static inline gboolean
qs_card_is_terminal(const QsCard *card)
{
  return card->kind == QS_CARD_INPUT || card->kind == QS_CARD_OUTPUT;
}

/* Whether @inner is @outer or lies in it. */
gboolean qs_diagram_scope_holds(const QsDiagram *diagram, guint outer, guint inner);
/* The paths of all scopes but those that wrap most of the model around other scopes. Returns:
 * (transfer full) */
GStrv qs_diagram_list_blocks(const QsDiagram *diagram);

/* Whether @node has a card of its own, once its scopes are open. */
gboolean qs_diagram_shows(const QsDiagram *diagram, QsHandle node);

/* Returns: the card at @point, or QS_NO_CARD */
guint qs_diagram_pick(const QsDiagram *diagram, QsPoint point);

/* Returns: the scope whose frame has its title at @point, or QS_NO_SCOPE */
guint qs_diagram_pick_frame(const QsDiagram *diagram, QsPoint point);

/* Adds to the cards that are set in @reached all that they depend on, or that depend on them. */
void qs_diagram_trace(const QsDiagram *diagram, gboolean upstream, gboolean *reached);

typedef enum {
  QS_DIRECTION_UP,
  QS_DIRECTION_DOWN,
  QS_DIRECTION_LEFT,
  QS_DIRECTION_RIGHT,
} QsDirection;

/* Where an arrow key leads: up and down along the straightest edge, sideways along the row.
 * Returns: the card of a node or a scope, or QS_NO_CARD */
guint qs_diagram_step(const QsDiagram *diagram, guint card, QsDirection step);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsDiagram, qs_diagram_unref)
