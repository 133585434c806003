#include "app/ui/results/chart.h"

#include <glib/gi18n.h>

#include "app/ui/widgets/widgets.h"

G_DEFINE_FINAL_TYPE(QsChart, qs_chart, QS_TYPE_PANE)

static void
qs_chart_update(QsPane *pane, const QsState *state, guint changes)
{
  QS_CHART(pane)->kind->update(QS_CHART(pane), state, changes);
}

static void
qs_chart_class_init(QsChartClass *klass)
{
  QS_PANE_CLASS(klass)->update = qs_chart_update;
}

static void
qs_chart_init(QsChart *self)
{
  GtkWidget *page = qs_box_new(GTK_ORIENTATION_VERTICAL, 4, "chart");

  self->plot = g_object_new(QS_TYPE_PLOT, "vexpand", TRUE, NULL);
  self->caption = GTK_LABEL(qs_paragraph_new("", NULL));
  self->legend = g_object_new(GTK_TYPE_BOX, "spacing", 12, "halign", GTK_ALIGN_END, NULL);
  gtk_box_append(GTK_BOX(page), GTK_WIDGET(self->caption));
  gtk_box_append(GTK_BOX(page), GTK_WIDGET(self->plot));
  gtk_box_append(GTK_BOX(page), GTK_WIDGET(self->legend));
  adw_bin_set_child(ADW_BIN(self), page);
}

GtkWidget *
qs_chart_new(const QsChartKind *kind)
{
  QsChart *self = g_object_new(QS_TYPE_CHART, NULL);

  self->kind = kind;
  gtk_accessible_update_property(GTK_ACCESSIBLE(self->plot), GTK_ACCESSIBLE_PROPERTY_LABEL,
                                 _(kind->name), -1);
  g_signal_connect_swapped(self->plot, "describe", G_CALLBACK(kind->describe), self);
  g_signal_connect_swapped(self->plot, "activated", G_CALLBACK(kind->activated), self);
  return GTK_WIDGET(self);
}
