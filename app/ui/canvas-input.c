/* The canvas's gestures and keys. It is only on screen while it has a look. */
#include "app/ui/canvas-private.h"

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

static const QsState *
state_of(QsCanvas *self)
{
  return qs_session_get_state(self->session);
}

static void
click(QsCanvas *self, QsPoint in_view, gboolean extends)
{
  QsHandle node = qs_canvas_node_at(self, in_view);
  g_autoptr(GtkBitset) nodes = gtk_bitset_copy(state_of(self)->selection);

  if (!extends) {
    qs_session_select_one(self->session, node, FALSE);
  } else if (node != QS_NO_HANDLE) {
    if (!gtk_bitset_remove(nodes, node))
      gtk_bitset_add(nodes, node);
    qs_session_select(self->session, nodes, node, FALSE);
  }
}

static void
select_band(QsCanvas *self)
{
  const QsDiagram *diagram = self->look->diagram;
  g_autoptr(GArray) cards = qs_index_list(diagram->card_index, self->band);
  g_autoptr(GtkBitset) nodes = gtk_bitset_copy(state_of(self)->selection);

  for (guint i = 0; i < cards->len; i++) {
    QsHandle node = qs_diagram_card(diagram, g_array_index(cards, guint, i))->node;
    if (node != QS_NO_HANDLE)
      gtk_bitset_add(nodes, node);
  }
  qs_session_select(self->session, nodes, state_of(self)->cursor, FALSE);
}

static void
show_menu(QsCanvas *self, QsPoint in_view)
{
  gtk_popover_set_pointing_to(GTK_POPOVER(self->menu),
                              &(GdkRectangle){(int)in_view.x, (int)in_view.y, 1, 1});
  gtk_popover_popup(GTK_POPOVER(self->menu));
}

static void
on_secondary_press(QsCanvas *self, int n_presses, double x, double y)
{
  QsHandle node = qs_canvas_node_at(self, (QsPoint){x, y});

  if (node != QS_NO_HANDLE && !gtk_bitset_contains(state_of(self)->selection, node))
    qs_session_select_one(self->session, node, FALSE);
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
    qs_viewport_pin(&self->viewport, self->drag_anchor, now);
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

  gtk_gesture_get_bounding_box_center(gesture, &center.x, &center.y);
  qs_viewport_zoom(&self->viewport, self->pinch_start_zoom * scale, center);
  qs_canvas_view_changed(self);
}

/* Returns: the first node in view, or QS_NO_HANDLE */
static QsHandle
find_first_in_view(QsCanvas *self)
{
  const QsDiagram *diagram = self->look->diagram;
  g_autoptr(GArray) cards = qs_index_list(diagram->card_index, qs_viewport_area(&self->viewport));
  QsHandle node = QS_NO_HANDLE;

  for (guint i = 0; i < cards->len && node == QS_NO_HANDLE; i++)
    node = qs_diagram_card(diagram, g_array_index(cards, guint, i))->node;
  return node;
}

static void
step_cursor(QsCanvas *self, QsStep step, gboolean extends)
{
  const QsDiagram *diagram = self->look->diagram;
  const QsState *state = state_of(self);
  g_autoptr(GtkBitset) nodes = extends ? gtk_bitset_copy(state->selection) : gtk_bitset_new_empty();
  guint card = state->cursor != QS_NO_HANDLE ? diagram->card_of_node[state->cursor] : QS_NO_CARD;
  QsHandle node = QS_NO_HANDLE;

  if (card == QS_NO_CARD) {
    node = find_first_in_view(self);
  } else {
    card = qs_diagram_step(diagram, card, step);
    if (card != QS_NO_CARD)
      node = qs_diagram_card(diagram, card)->node;
  }
  if (node == QS_NO_HANDLE)
    return;
  gtk_bitset_add(nodes, node);
  qs_session_select(self->session, nodes, node, TRUE);
}

static gboolean
move_view(QsCanvas *self, guint key)
{
  QsViewport *viewport = &self->viewport;
  QsPoint start = self->look->diagram->start;

  if (key == GDK_KEY_Page_Up || key == GDK_KEY_Page_Down)
    qs_viewport_pan(viewport, 0, (key == GDK_KEY_Page_Up ? -0.85 : 0.85) * viewport->height);
  else if (key == GDK_KEY_Home)
    qs_viewport_home(viewport, start);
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
      [QS_STEP_UP] = GDK_KEY_Up,
      [QS_STEP_DOWN] = GDK_KEY_Down,
      [QS_STEP_LEFT] = GDK_KEY_Left,
      [QS_STEP_RIGHT] = GDK_KEY_Right,
  };

  if (!gtk_widget_is_focus(GTK_WIDGET(self)))
    return GDK_EVENT_PROPAGATE;
  for (QsStep step = 0; step < G_N_ELEMENTS(arrows); step++) {
    if (key == arrows[step]) {
      step_cursor(self, step, (held & GDK_SHIFT_MASK) != 0);
      return GDK_EVENT_STOP;
    }
  }
  if (key == GDK_KEY_Escape)
    qs_session_select_one(self->session, QS_NO_HANDLE, FALSE);
  else if (key == GDK_KEY_Menu)
    show_menu(self, (QsPoint){self->viewport.width / 2, self->viewport.height / 2});
  else
    return move_view(self, key);
  return GDK_EVENT_STOP;
}

void
qs_canvas_add_controllers(QsCanvas *self)
{
  gpointer drag = gtk_gesture_drag_new();
  gpointer secondary = gtk_gesture_click_new();
  gpointer pinch = gtk_gesture_zoom_new();
  gpointer motion = gtk_event_controller_motion_new();
  gpointer scroll = gtk_event_controller_scroll_new(GTK_EVENT_CONTROLLER_SCROLL_BOTH_AXES);
  gpointer keys = gtk_event_controller_key_new();
  gpointer controllers[] = {drag, secondary, pinch, motion, scroll, keys};

  gtk_gesture_single_set_button(drag, 0);
  gtk_gesture_single_set_button(secondary, GDK_BUTTON_SECONDARY);
  g_signal_connect_swapped(drag, "drag-begin", G_CALLBACK(on_drag_begin), self);
  g_signal_connect_swapped(drag, "drag-update", G_CALLBACK(on_drag_update), self);
  g_signal_connect_swapped(drag, "drag-end", G_CALLBACK(on_drag_end), self);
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
