#include "app/ui/results/chart.h"

#include "app/ui/widgets/widgets.h"

QsChart
qs_chart_attach(QsPane *pane, const char *name)
{
  GtkWidget *page = qs_box_new(GTK_ORIENTATION_VERTICAL, 4, "chart");
  QsChart chart = {
      g_object_new(QS_TYPE_PLOT, "vexpand", TRUE, NULL),
      GTK_LABEL(qs_paragraph_new("", NULL)),
      GTK_BOX(gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 12)),
  };

  gtk_accessible_update_property(GTK_ACCESSIBLE(chart.plot), GTK_ACCESSIBLE_PROPERTY_LABEL, name,
                                 -1);
  gtk_widget_set_halign(GTK_WIDGET(chart.legend), GTK_ALIGN_END);
  gtk_box_append(GTK_BOX(page), GTK_WIDGET(chart.caption));
  gtk_box_append(GTK_BOX(page), GTK_WIDGET(chart.plot));
  gtk_box_append(GTK_BOX(page), GTK_WIDGET(chart.legend));
  adw_bin_set_child(ADW_BIN(pane), page);
  return chart;
}
