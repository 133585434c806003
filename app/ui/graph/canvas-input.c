/* The canvas's gestures and keys. It is only on screen while it has a look. */
#include "app/ui/graph/canvas-private.h"

#include <math.h>

#define DRAG_THRESHOLD 5.0
/* View pixels for a notch of the wheel, or for an arrow key. */
#define SCROLL_STEP 90.0
#define EXTENDING_KEYS (GDK_CONTROL_MASK | GDK_SHIFT_MASK)

static GdkModifierType
held_keys(gpointer controller)
{
  return gtk_event_controller_get_current_event_state(GTK_EVENT_CONTROLLER(controller));
}

static guint
frame_at(QsCanvas *self, QsPoint in_view)
{
  if (!self->look || self->viewport.zoom < QS_READABLE_ZOOM)
    return QS_NO_SCOPE;
  return qs_diagram_pick_frame(self->look->diagram,
                               qs_viewport_to_diagram(&self->viewport, in_view));
}

static void
click(QsCanvas *self, QsPoint in_view, gboolean extends)
{
  guint card = qs_canvas_card_at(self, in_view);

  if (card == QS_NO_CARD && frame_at(self, in_view) != QS_NO_SCOPE)
    qs_canvas_toggle_scope(self, frame_at(self, in_view));
  else
    qs_canvas_pick(self, card, extends ? QS_PICK_TOGGLE : QS_PICK_REPLACE, FALSE);
}

/* On release, as a click is: by then the second press has nothing left to select. */
static void
on_primary_release(QsCanvas *self, int n_presses, double x, double y, GtkGesture *gesture)
{
  if (n_presses == 2 && !(held_keys(gesture) & EXTENDING_KEYS))
    qs_canvas_open_card(self, qs_canvas_card_at(self, (QsPoint){x, y}));
}

static void
select_band(QsCanvas *self)
{
  const QsDiagram *diagram = self->look->diagram;
  g_autoptr(GArray) touched = qs_index_list(diagram->card_index, self->band);
  g_autofree gboolean *cards = g_new0(gboolean, diagram->cards->len + 1);
  g_autoptr(GtkBitset) nodes = NULL;

  for (guint i = 0; i < touched->len; i++)
    cards[g_array_index(touched, guint, i)] = TRUE;
  nodes = qs_canvas_list_nodes(self, cards);
  gtk_bitset_union(nodes, self->selection);
  g_signal_emit_by_name(self, "picked", nodes, self->cursor, FALSE);
}

static void
show_menu(QsCanvas *self, QsPoint in_view)
{
  if (!gtk_popover_menu_get_menu_model(GTK_POPOVER_MENU(self->menu)))
    return;
  gtk_popover_set_pointing_to(GTK_POPOVER(self->menu),
                              &(GdkRectangle){(int)in_view.x, (int)in_view.y, 1, 1});
  gtk_popover_popup(GTK_POPOVER(self->menu));
}

static void
on_secondary_press(QsCanvas *self, int n_presses, double x, double y)
{
  guint card = qs_canvas_card_at(self, (QsPoint){x, y});

  if (card != QS_NO_CARD && !self->look->cards[card].selected)
    qs_canvas_pick(self, card, QS_PICK_REPLACE, FALSE);
  show_menu(self, (QsPoint){x, y});
}

static void
on_drag_begin(QsCanvas *self, double x, double y, GtkGestureDrag *gesture)
{
  if (gtk_gesture_single_get_current_button(GTK_GESTURE_SINGLE(gesture)) == GDK_BUTTON_SECONDARY) {
    gtk_gesture_set_state(GTK_GESTURE(gesture), GTK_EVENT_SEQUENCE_DENIED);
    return;
  }
  gtk_widget_grab_focus(GTK_WIDGET(self));
  self->drag = QS_DRAG_UNDECIDED;
  self->drag_anchor = qs_viewport_to_diagram(&self->viewport, (QsPoint){x, y});
}

static void
on_drag_update(QsCanvas *self, double dx, double dy, GtkGestureDrag *gesture)
{
  QsPoint start, now;

  gtk_gesture_drag_get_start_point(gesture, &start.x, &start.y);
  now = (QsPoint){start.x + dx, start.y + dy};
  if (self->drag == QS_DRAG_UNDECIDED) {
    if (hypot(dx, dy) < DRAG_THRESHOLD)
      return;
    self->drag = held_keys(gesture) & EXTENDING_KEYS ? QS_DRAG_BAND : QS_DRAG_PAN;
    gtk_widget_set_cursor_from_name(GTK_WIDGET(self),
                                    self->drag == QS_DRAG_PAN ? "grabbing" : "crosshair");
  }
  if (self->drag == QS_DRAG_PAN)
    qs_viewport_drag(&self->viewport, self->drag_anchor, now);
  else
    self->band = qs_rect_between(self->drag_anchor, qs_viewport_to_diagram(&self->viewport, now));
  qs_canvas_view_changed(self);
}

static void
on_drag_end(QsCanvas *self, double dx, double dy, GtkGestureDrag *gesture)
{
  GdkEvent *event = gtk_event_controller_get_current_event(GTK_EVENT_CONTROLLER(gesture));
  GdkEventType type = event ? gdk_event_get_event_type(event) : GDK_GRAB_BROKEN;
  QsDragKind drag = self->drag;

  self->drag = QS_DRAG_UNDECIDED;
  gtk_widget_set_cursor(GTK_WIDGET(self), NULL);
  gtk_widget_queue_draw(GTK_WIDGET(self));
  if (type != GDK_BUTTON_RELEASE && type != GDK_TOUCH_END)
    return;
  if (drag == QS_DRAG_BAND)
    select_band(self);
  else if (drag == QS_DRAG_UNDECIDED)
    click(self, qs_viewport_to_view(&self->viewport, self->drag_anchor),
          (held_keys(gesture) & EXTENDING_KEYS) != 0);
}

static void
on_motion(QsCanvas *self, double x, double y)
{
  self->pointer = (QsPoint){x, y};
  if (self->drag == QS_DRAG_UNDECIDED)
    gtk_widget_set_cursor_from_name(
        GTK_WIDGET(self), frame_at(self, self->pointer) != QS_NO_SCOPE ? "pointer" : NULL);
}

static gboolean
on_scroll(QsCanvas *self, double dx, double dy, GtkEventControllerScroll *controller)
{
  gboolean is_wheel = gtk_event_controller_scroll_get_unit(controller) == GDK_SCROLL_UNIT_WHEEL;
  double pixels = is_wheel ? SCROLL_STEP : 2;

  if (held_keys(controller) & GDK_CONTROL_MASK)
    qs_viewport_zoom(&self->viewport,
                     self->viewport.zoom * pow(QS_ZOOM_STEP, -dy * pixels / SCROLL_STEP),
                     self->pointer);
  else if (held_keys(controller) & GDK_SHIFT_MASK)
    qs_viewport_pan(&self->viewport, dy * pixels, dx * pixels);
  else
    qs_viewport_pan(&self->viewport, dx * pixels, dy * pixels);
  qs_canvas_view_changed(self);
  return GDK_EVENT_STOP;
}

static void
on_pinch_begin(QsCanvas *self, GdkEventSequence *sequence, GtkGesture *gesture)
{
  self->pinch_start_zoom = self->viewport.zoom;
  gtk_gesture_set_state(gesture, GTK_EVENT_SEQUENCE_CLAIMED);
}

static void
on_pinch(QsCanvas *self, double scale, GtkGesture *gesture)
{
  QsPoint center = self->pointer;

  if (gtk_gesture_is_recognized(gesture))
    gtk_gesture_get_bounding_box_center(gesture, &center.x, &center.y);
  qs_viewport_zoom(&self->viewport, self->pinch_start_zoom * scale, center);
  qs_canvas_view_changed(self);
}

/* Returns: a card, or QS_NO_CARD */
static guint
find_first_in_view(QsCanvas *self)
{
  const QsDiagram *diagram = self->look->diagram;
  g_autoptr(GArray) cards = qs_index_list(diagram->card_index, qs_viewport_area(&self->viewport));

  for (guint i = 0; i < cards->len; i++)
    if (!qs_card_is_terminal(qs_diagram_card(diagram, g_array_index(cards, guint, i))))
      return g_array_index(cards, guint, i);
  return QS_NO_CARD;
}

static void
step_cursor(QsCanvas *self, QsDirection step, gboolean extends)
{
  guint card = qs_canvas_cursor_card(self);

  card = card == QS_NO_CARD ? find_first_in_view(self)
                            : qs_diagram_step(self->look->diagram, card, step);
  if (card != QS_NO_CARD)
    qs_canvas_pick(self, card, extends ? QS_PICK_ADD : QS_PICK_REPLACE, TRUE);
}

static gboolean
move_view(QsCanvas *self, guint key)
{
  QsViewport *viewport = &self->viewport;
  QsPoint start = self->look->diagram->start;

  if (key == GDK_KEY_Page_Up || key == GDK_KEY_Page_Down)
    qs_viewport_pan(viewport, 0, (key == GDK_KEY_Page_Up ? -0.85 : 0.85) * viewport->height);
  else if (key == GDK_KEY_Home)
    qs_viewport_home(viewport, start, self->look->diagram->opening);
  else if (key == GDK_KEY_space)
    qs_viewport_fit(viewport);
  else if (key == GDK_KEY_End)
    qs_viewport_pin(viewport, (QsPoint){start.x, viewport->bounds.y + viewport->bounds.height},
                    (QsPoint){viewport->width / 2, viewport->height - SCROLL_STEP});
  else
    return GDK_EVENT_PROPAGATE;
  qs_canvas_view_changed(self);
  return GDK_EVENT_STOP;
}

static gboolean
on_key(QsCanvas *self, guint key, guint code, GdkModifierType held)
{
  static const guint arrows[] = {
      [QS_DIRECTION_UP] = GDK_KEY_Up,
      [QS_DIRECTION_DOWN] = GDK_KEY_Down,
      [QS_DIRECTION_LEFT] = GDK_KEY_Left,
      [QS_DIRECTION_RIGHT] = GDK_KEY_Right,
  };

  if (!gtk_widget_is_focus(GTK_WIDGET(self)) || held & (GDK_CONTROL_MASK | GDK_ALT_MASK))
    return GDK_EVENT_PROPAGATE;
  for (QsDirection step = 0; step < G_N_ELEMENTS(arrows); step++) {
    if (key == arrows[step]) {
      step_cursor(self, step, (held & GDK_SHIFT_MASK) != 0);
      return GDK_EVENT_STOP;
    }
  }
  if (key == GDK_KEY_Escape)
    qs_canvas_pick(self, QS_NO_CARD, QS_PICK_REPLACE, FALSE);
  else if (key == GDK_KEY_Return || key == GDK_KEY_KP_Enter)
    qs_canvas_open_card(self, qs_canvas_cursor_card(self));
  else if (key == GDK_KEY_Menu || (key == GDK_KEY_F10 && held & GDK_SHIFT_MASK))
    show_menu(self, (QsPoint){self->viewport.width / 2, self->viewport.height / 2});
  else
    return move_view(self, key);
  return GDK_EVENT_STOP;
}

void
qs_canvas_add_controllers(QsCanvas *self)
{
  gpointer drag = gtk_gesture_drag_new();
  gpointer primary = gtk_gesture_click_new();
  gpointer secondary = gtk_gesture_click_new();
  gpointer pinch = gtk_gesture_zoom_new();
  gpointer motion = gtk_event_controller_motion_new();
  gpointer scroll = gtk_event_controller_scroll_new(GTK_EVENT_CONTROLLER_SCROLL_BOTH_AXES);
  gpointer keys = gtk_event_controller_key_new();
  gpointer controllers[] = {drag, primary, secondary, pinch, motion, scroll, keys};

  gtk_gesture_single_set_button(drag, 0);
  gtk_gesture_single_set_button(secondary, GDK_BUTTON_SECONDARY);
  g_signal_connect_swapped(drag, "drag-begin", G_CALLBACK(on_drag_begin), self);
  g_signal_connect_swapped(drag, "drag-update", G_CALLBACK(on_drag_update), self);
  g_signal_connect_swapped(drag, "drag-end", G_CALLBACK(on_drag_end), self);
  g_signal_connect_swapped(primary, "released", G_CALLBACK(on_primary_release), self);
  g_signal_connect_swapped(secondary, "pressed", G_CALLBACK(on_secondary_press), self);
  g_signal_connect_swapped(pinch, "begin", G_CALLBACK(on_pinch_begin), self);
  g_signal_connect_swapped(pinch, "scale-changed", G_CALLBACK(on_pinch), self);
  g_signal_connect_swapped(motion, "enter", G_CALLBACK(on_motion), self);
  g_signal_connect_swapped(motion, "motion", G_CALLBACK(on_motion), self);
  g_signal_connect_swapped(scroll, "scroll", G_CALLBACK(on_scroll), self);
  g_signal_connect_swapped(keys, "key-pressed", G_CALLBACK(on_key), self);
  for (gsize i = 0; i < G_N_ELEMENTS(controllers); i++)
    gtk_widget_add_controller(GTK_WIDGET(self), controllers[i]);
}
