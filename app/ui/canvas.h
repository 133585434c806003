/* Shows a diagram, and turns pointer and keys into panning, zooming and selection.
 *
 * Signals: look-changed (), view-changed () */
#pragma once

#include "app/ui/session.h"
#include "core/diagram/look.h"
#include "core/diagram/viewport.h"

#define QS_ZOOM_STEP 1.25

#define QS_TYPE_CANVAS (qs_canvas_get_type())
G_DECLARE_FINAL_TYPE(QsCanvas, qs_canvas, QS, CANVAS, GtkWidget)

/* @look: (transfer full): of the session's diagram. Another model starts at its top; another
 * diagram of the same model keeps the user's place. */
void qs_canvas_show(QsCanvas *self, QsSession *session, QsLook *look);
/* Follows a change of the session's selection. */
void qs_canvas_update_selection(QsCanvas *self);
void qs_canvas_reveal_selection(QsCanvas *self);
void qs_canvas_set_menu(QsCanvas *self, GMenuModel *menu);

/* Returns: (nullable) (transfer none) */
const QsLook *qs_canvas_get_look(QsCanvas *self);
const QsViewport *qs_canvas_get_viewport(QsCanvas *self);

/* About the middle of the view. */
void qs_canvas_set_zoom(QsCanvas *self, double zoom);
void qs_canvas_fit(QsCanvas *self);
void qs_canvas_center(QsCanvas *self, QsPoint in_diagram);
