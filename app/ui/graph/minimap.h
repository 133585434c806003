/* The whole of a canvas's diagram in a strip, with the part in view framed. Dragging pans. */
#pragma once

#include "app/ui/graph/canvas.h"

#define QS_TYPE_MINIMAP (qs_minimap_get_type())
G_DECLARE_FINAL_TYPE(QsMinimap, qs_minimap, QS, MINIMAP, GtkWidget)

/* @canvas must live as long as the minimap is on screen. */
void qs_minimap_set_canvas(QsMinimap *self, QsCanvas *canvas);
