/* The base of the widgets that show a session. One that is hidden does no work: it is told what
 * it missed when it appears. */
#pragma once

#include <adwaita.h>

#include "app/ui/model/session.h"

#define QS_RESOURCE(name) "/io/github/quantscope/Quantscope/" name

#define QS_TYPE_PANE (qs_pane_get_type())
G_DECLARE_DERIVABLE_TYPE(QsPane, qs_pane, QS, PANE, AdwBin)

struct _QsPaneClass {
  AdwBinClass parent_class;
  /* Called only once there is a model. @changes: of QsChange */
  void (*update)(QsPane *self, const QsState *state, guint changes);
};

/* Gives @session to each pane in @root, once. A pane hears of a change before those inside it, so
 * it can hide one that has nothing to show. */
void qs_pane_connect_all(GtkWidget *root, QsSession *session);
/* Each takes any kind of pane, and returns: (transfer none) */
QsSession *qs_pane_get_session(gpointer pane);
const QsState *qs_pane_get_state(gpointer pane);
