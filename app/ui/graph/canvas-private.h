#pragma once

#include "app/ui/graph/canvas.h"

typedef enum {
  QS_DRAG_UNDECIDED, /* a click, unless it moves on */
  QS_DRAG_PAN,
  QS_DRAG_BAND,
} QsDragKind;

typedef enum {
  QS_PICK_REPLACE,
  QS_PICK_ADD,
  QS_PICK_TOGGLE,
} QsPickMode;

struct _QsCanvas {
  GtkWidget parent_instance;
  QsLook *look;
  GtkBitset *selection;
  QsHandle cursor;
  QsTrace trace;
  guint toggled_scope; /* it stays in place when the next diagram comes */
  QsViewport viewport;
  gboolean needs_home;   /* as soon as it has a size */
  gboolean needs_reveal; /* likewise */
  GtkWidget *menu;

  QsPoint pointer; /* in the view */
  QsDragKind drag;
  QsPoint drag_anchor; /* in the diagram */
  QsRect band;         /* likewise */
  double pinch_start_zoom;
};

void qs_canvas_add_controllers(QsCanvas *self);
/* To be called after each change to the viewport. */
void qs_canvas_view_changed(QsCanvas *self);
/* Each returns: a card, or QS_NO_CARD */
guint qs_canvas_card_at(QsCanvas *self, QsPoint in_view);
guint qs_canvas_cursor_card(QsCanvas *self);

/* Brings the look's selected and faded cards up to date. */
void qs_canvas_mark_selection(QsCanvas *self);
/* @cards: a flag for each. Returns: (transfer full): the nodes that those stand for */
GtkBitset *qs_canvas_list_nodes(QsCanvas *self, const gboolean *cards);
/* Each emits a signal. @card: may be QS_NO_CARD */
void qs_canvas_pick(QsCanvas *self, guint card, QsPickMode mode, gboolean reveal);
void qs_canvas_open_card(QsCanvas *self, guint card);
void qs_canvas_toggle_scope(QsCanvas *self, guint scope);
