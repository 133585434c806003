/* The plot's data and input. */
#include "app/ui/widgets/plot-private.h"

#include <math.h>

#define REACH 12.0

G_DEFINE_FINAL_TYPE(QsPlot, qs_plot, GTK_TYPE_WIDGET)

static const QsMark *
mark_at(QsPlot *self, guint position)
{
  return &g_array_index(self->marks, QsMark, position);
}

QsAxis
qs_axis_around(double low, double high, const char *unit)
{
  double room = high > low ? 0.08 * (high - low) : MAX(0.05 * fabs(high), 1e-3);
  return low <= high ? (QsAxis){low - room, high + room, unit} : (QsAxis){0, 1, unit};
}

static const char *
keep(QsPlot *self, const char *text)
{
  return text ? g_string_chunk_insert(self->strings, text) : NULL;
}

void
qs_plot_start(QsPlot *self, QsAxis x, QsAxis y)
{
  g_string_chunk_clear(self->strings);
  g_strfreev(self->rows);
  self->rows = g_strdupv((GStrv)y.rows);
  self->x = (QsAxis){x.low, x.high, keep(self, x.unit)};
  self->y = (QsAxis){y.low, y.high, keep(self, y.unit)};
  self->hovered = QS_NO_MARK;
  g_array_set_size(self->marks, 0);
  g_array_set_size(self->rules, 0);
  gtk_widget_queue_draw(GTK_WIDGET(self));
}

void
qs_plot_add(QsPlot *self, QsMark mark)
{
  if (!isnan(mark.point.x) && !isnan(mark.point.y))
    g_array_append_val(self->marks, mark);
}

void
qs_plot_add_rule(QsPlot *self, GtkOrientation orientation, double place, QsColor color,
                 const char *label)
{
  QsPlotRule rule = {orientation, place, color, keep(self, label)};
  g_array_append_val(self->rules, rule);
}

void
qs_plot_set_current(QsPlot *self, guint id)
{
  self->current = id;
  gtk_widget_queue_draw(GTK_WIDGET(self));
}

gboolean
qs_plot_locate(QsPlot *self, guint id, QsPoint *in_widget)
{
  for (guint i = 0; i < self->marks->len; i++) {
    if (mark_at(self, i)->id == id) {
      *in_widget =
          qs_rect_center(qs_plot_place_mark(self, qs_plot_find_area(self), mark_at(self, i)));
      return TRUE;
    }
  }
  return FALSE;
}

static guint
find_nearest(QsPlot *self, double x, double y)
{
  QsRect area = qs_plot_find_area(self);
  guint nearest = QS_NO_MARK;
  double least = REACH;

  for (guint i = 0; i < self->marks->len; i++) {
    QsRect box = qs_plot_place_mark(self, area, mark_at(self, i));
    double distance =
        hypot(x - CLAMP(x, box.x, box.x + box.width), y - CLAMP(y, box.y, box.y + box.height));

    if (mark_at(self, i)->id != QS_NO_MARK && distance < least) {
      least = distance;
      nearest = i;
    }
  }
  return nearest;
}

/* Returns: (nullable) (transfer full) */
static char *
describe(QsPlot *self, guint position)
{
  char *text = NULL;

  if (position != QS_NO_MARK)
    g_signal_emit_by_name(self, "describe", mark_at(self, position)->id, &text);
  return text;
}

static void
hover(QsPlot *self, guint position)
{
  if (self->hovered != position)
    gtk_widget_queue_draw(GTK_WIDGET(self));
  self->hovered = position;
}

static void
on_motion(QsPlot *self, double x, double y)
{
  hover(self, find_nearest(self, x, y));
  gtk_widget_set_cursor_from_name(GTK_WIDGET(self), self->hovered != QS_NO_MARK ? "pointer" : NULL);
}

static void
on_leave(QsPlot *self)
{
  hover(self, QS_NO_MARK);
}

static void
on_release(QsPlot *self, int n_presses, double x, double y)
{
  guint position = find_nearest(self, x, y);

  gtk_widget_grab_focus(GTK_WIDGET(self));
  if (position != QS_NO_MARK)
    g_signal_emit_by_name(self, "activated", mark_at(self, position)->id);
}

/* Orders marks by x, and then by position. */
static gboolean
precedes(QsPlot *self, guint a, guint b)
{
  double first = mark_at(self, a)->point.x, second = mark_at(self, b)->point.x;
  return first != second ? first < second : a < b;
}

static void
step(QsPlot *self, gboolean forwards)
{
  guint from = self->hovered, next = QS_NO_MARK;
  g_autofree char *text = NULL;

  for (guint i = 0; from == QS_NO_MARK && self->current != QS_NO_MARK && i < self->marks->len; i++)
    if (mark_at(self, i)->id == self->current)
      from = i;
  for (guint i = 0; i < self->marks->len; i++)
    if (mark_at(self, i)->id != QS_NO_MARK && i != from &&
        (from == QS_NO_MARK || precedes(self, from, i) == forwards) &&
        (next == QS_NO_MARK || precedes(self, i, next) == forwards))
      next = i;
  hover(self, next != QS_NO_MARK ? next : from);
  text = describe(self, self->hovered);
  gtk_accessible_update_property(GTK_ACCESSIBLE(self), GTK_ACCESSIBLE_PROPERTY_DESCRIPTION,
                                 text ? text : "", -1);
}

static gboolean
on_key(QsPlot *self, guint key)
{
  if (key == GDK_KEY_Left || key == GDK_KEY_Right)
    step(self, key == GDK_KEY_Right);
  else if ((key == GDK_KEY_Return || key == GDK_KEY_space) && self->hovered != QS_NO_MARK)
    g_signal_emit_by_name(self, "activated", mark_at(self, self->hovered)->id);
  else
    return GDK_EVENT_PROPAGATE;
  return GDK_EVENT_STOP;
}

static gboolean
qs_plot_query_tooltip(GtkWidget *widget, int x, int y, gboolean by_keyboard, GtkTooltip *tooltip)
{
  QsPlot *self = QS_PLOT(widget);
  g_autofree char *text = describe(self, by_keyboard ? self->hovered : find_nearest(self, x, y));

  gtk_tooltip_set_text(tooltip, text);
  return text != NULL;
}

static void
qs_plot_snapshot(GtkWidget *widget, GtkSnapshot *snapshot)
{
  cairo_t *cr =
      gtk_snapshot_append_cairo(snapshot, &GRAPHENE_RECT_INIT(0, 0, gtk_widget_get_width(widget),
                                                              gtk_widget_get_height(widget)));

  qs_plot_paint(QS_PLOT(widget), cr);
  cairo_destroy(cr);
}

static void
qs_plot_finalize(GObject *object)
{
  QsPlot *self = QS_PLOT(object);

  g_array_unref(self->marks);
  g_array_unref(self->rules);
  g_string_chunk_free(self->strings);
  g_strfreev(self->rows);
  G_OBJECT_CLASS(qs_plot_parent_class)->finalize(object);
}

static void
qs_plot_class_init(QsPlotClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

  G_OBJECT_CLASS(klass)->finalize = qs_plot_finalize;
  widget_class->snapshot = qs_plot_snapshot;
  widget_class->query_tooltip = qs_plot_query_tooltip;
  gtk_widget_class_set_css_name(widget_class, "plot");
  gtk_widget_class_set_accessible_role(widget_class, GTK_ACCESSIBLE_ROLE_IMG);
  g_signal_new("activated", QS_TYPE_PLOT, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1,
               G_TYPE_UINT);
  g_signal_new("describe", QS_TYPE_PLOT, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_STRING, 1,
               G_TYPE_UINT);
}

static void
qs_plot_init(QsPlot *self)
{
  GtkWidget *widget = GTK_WIDGET(self);
  gpointer click = gtk_gesture_click_new();
  gpointer motion = gtk_event_controller_motion_new();
  gpointer keys = gtk_event_controller_key_new();

  self->marks = g_array_new(FALSE, FALSE, sizeof(QsMark));
  self->rules = g_array_new(FALSE, FALSE, sizeof(QsPlotRule));
  self->strings = g_string_chunk_new(128);
  self->current = self->hovered = QS_NO_MARK;
  g_signal_connect_swapped(click, "released", G_CALLBACK(on_release), self);
  g_signal_connect_swapped(motion, "motion", G_CALLBACK(on_motion), self);
  g_signal_connect_swapped(motion, "leave", G_CALLBACK(on_leave), self);
  g_signal_connect_swapped(keys, "key-pressed", G_CALLBACK(on_key), self);
  gtk_widget_add_controller(widget, click);
  gtk_widget_add_controller(widget, motion);
  gtk_widget_add_controller(widget, keys);
  gtk_widget_set_focusable(widget, TRUE);
  gtk_widget_set_has_tooltip(widget, TRUE);
}
