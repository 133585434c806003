#include "app/ui/graph/minimap.h"

#include <math.h>

#include "core/diagram/paint.h"

#define PADDING 7.0
#define MIN_FRAME_SIZE 6.0
/* A small graph is not stretched further than this. */
#define MAX_SCALE 0.1

struct _QsMinimap {
  GtkWidget parent_instance;
  QsCanvas *canvas;
  GskRenderNode *overview; /* (nullable): kept while only the view moves */
};

G_DEFINE_FINAL_TYPE(QsMinimap, qs_minimap, GTK_TYPE_WIDGET)

static QsRect
whole_widget(QsMinimap *self)
{
  return (QsRect){0, 0, gtk_widget_get_width(GTK_WIDGET(self)),
                  gtk_widget_get_height(GTK_WIDGET(self))};
}

/* Where the diagram's bounds are drawn. */
static QsRect
map_area(QsMinimap *self)
{
  QsRect room = qs_rect_grow(whole_widget(self), -PADDING, -PADDING);
  QsRect bounds = qs_canvas_get_viewport(self->canvas)->bounds;
  double width = MIN(room.width, bounds.width * MAX_SCALE);

  room.height = MIN(room.height, bounds.height * MAX_SCALE);
  return qs_rect_grow(room, (width - room.width) / 2, 0);
}

static QsPoint
convert(QsPoint point, QsRect from, QsRect to)
{
  return (QsPoint){to.x + (point.x - from.x) * to.width / MAX(from.width, 1),
                   to.y + (point.y - from.y) * to.height / MAX(from.height, 1)};
}

static cairo_t *
append_cairo(QsMinimap *self, GtkSnapshot *snapshot)
{
  QsRect whole = whole_widget(self);
  return gtk_snapshot_append_cairo(snapshot, &GRAPHENE_RECT_INIT(0, 0, whole.width, whole.height));
}

static GskRenderNode *
render_overview(QsMinimap *self)
{
  GtkSnapshot *snapshot = gtk_snapshot_new();
  cairo_t *cr = append_cairo(self, snapshot);

  qs_paint_overview(cr, qs_canvas_get_look(self->canvas), map_area(self));
  cairo_destroy(cr);
  return gtk_snapshot_free_to_node(snapshot);
}

static QsRect
find_frame(QsMinimap *self)
{
  const QsViewport *viewport = qs_canvas_get_viewport(self->canvas);
  QsRect area = qs_viewport_area(viewport), limits = qs_rect_grow(whole_widget(self), -3, -3);
  QsPoint corners[] = {{area.x, area.y}, {area.x + area.width, area.y + area.height}};
  QsRect frame;

  for (gsize i = 0; i < G_N_ELEMENTS(corners); i++) {
    QsPoint point = convert(corners[i], viewport->bounds, map_area(self));
    corners[i] = (QsPoint){round(CLAMP(point.x, limits.x, limits.x + limits.width)),
                           round(CLAMP(point.y, limits.y, limits.y + limits.height))};
  }
  frame = qs_rect_between(corners[0], corners[1]);
  return qs_rect_grow(frame, MAX(MIN_FRAME_SIZE - frame.width, 0) / 2,
                      MAX(MIN_FRAME_SIZE - frame.height, 0) / 2);
}

static void
qs_minimap_snapshot(GtkWidget *widget, GtkSnapshot *snapshot)
{
  QsMinimap *self = QS_MINIMAP(widget);
  const QsLook *look = qs_canvas_get_look(self->canvas);
  cairo_t *cr;

  if (!look)
    return;
  if (!self->overview)
    self->overview = render_overview(self);
  gtk_snapshot_append_node(snapshot, self->overview);

  cr = append_cairo(self, snapshot);
  qs_paint_rounded_path(cr, find_frame(self), 3);
  qs_paint_set_color(cr, look->theme.selection, 0.1);
  cairo_fill_preserve(cr);
  qs_paint_outline(cr, look->theme.selection, 1.5);
  cairo_destroy(cr);
}

static void
forget_overview(QsMinimap *self)
{
  g_clear_pointer(&self->overview, gsk_render_node_unref);
  gtk_widget_queue_draw(GTK_WIDGET(self));
}

static void
qs_minimap_size_allocate(GtkWidget *widget, int width, int height, int baseline)
{
  forget_overview(QS_MINIMAP(widget));
}

static void
on_drag(QsMinimap *self, double x, double y, GtkGesture *gesture)
{
  QsPoint point;

  if (gtk_gesture_get_point(gesture, gtk_gesture_get_last_updated_sequence(gesture), &point.x,
                            &point.y))
    qs_canvas_center(self->canvas,
                     convert(point, map_area(self), qs_canvas_get_viewport(self->canvas)->bounds));
}

static void
qs_minimap_finalize(GObject *object)
{
  g_clear_pointer(&QS_MINIMAP(object)->overview, gsk_render_node_unref);
  G_OBJECT_CLASS(qs_minimap_parent_class)->finalize(object);
}

static void
qs_minimap_class_init(QsMinimapClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

  G_OBJECT_CLASS(klass)->finalize = qs_minimap_finalize;
  widget_class->snapshot = qs_minimap_snapshot;
  widget_class->size_allocate = qs_minimap_size_allocate;
  gtk_widget_class_set_accessible_role(widget_class, GTK_ACCESSIBLE_ROLE_IMG);
}

static void
qs_minimap_init(QsMinimap *self)
{
  GtkGesture *drag = gtk_gesture_drag_new();

  g_signal_connect_swapped(drag, "drag-begin", G_CALLBACK(on_drag), self);
  g_signal_connect_swapped(drag, "drag-update", G_CALLBACK(on_drag), self);
  gtk_widget_add_controller(GTK_WIDGET(self), GTK_EVENT_CONTROLLER(drag));
}

void
qs_minimap_set_canvas(QsMinimap *self, QsCanvas *canvas)
{
  self->canvas = canvas;
  g_signal_connect_object(canvas, "look-changed", G_CALLBACK(forget_overview), self,
                          G_CONNECT_SWAPPED);
  g_signal_connect_object(canvas, "view-changed", G_CALLBACK(gtk_widget_queue_draw), self,
                          G_CONNECT_SWAPPED);
}
