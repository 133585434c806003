#include "app/ui/dialogs/metric-row.h"

#include <glib/gi18n.h>
#include <math.h>

#include "app/ui/widgets/widgets.h"

static GtkWidget *
create_field(const QsMetric *metric, double budget)
{
  g_autofree char *text = isnan(budget) ? g_strdup("") : g_strdup_printf("%.12g", budget);
  g_autofree char *label = g_strdup_printf(_("Budget: %s"), _(metric->title));
  GtkWidget *field = g_object_new(GTK_TYPE_ENTRY, "text", text, "width-chars", 7, "max-width-chars",
                                  7, "xalign", 1.0, "input-purpose", GTK_INPUT_PURPOSE_NUMBER,
                                  "placeholder-text", _("any"), "activates-default", TRUE, NULL);

  gtk_accessible_update_property(GTK_ACCESSIBLE(field), GTK_ACCESSIBLE_PROPERTY_LABEL, label, -1);
  return field;
}

static GtkWidget *
create_word(const char *text, float xalign)
{
  GtkWidget *label = g_object_new(GTK_TYPE_LABEL, "label", text, "xalign", xalign, NULL);

  gtk_widget_add_css_class(label, "dim");
  return label;
}

void
qs_metric_row_attach(QsMetricRow *row, const QsMetric *metric, const QsCriteria *criteria,
                     gboolean proposes_budget, GtkGrid *grid, int place)
{
  const QsCriterion *given = NULL;

  for (guint i = 0; i < criteria->count; i++)
    given = criteria->items[i].metric == metric ? &criteria->items[i] : given;
  *row = (QsMetricRow){
      metric,
      g_object_new(GTK_TYPE_CHECK_BUTTON, "label", _(metric->title), "active", given != NULL,
                   "hexpand", TRUE, NULL),
      create_word(metric->higher_is_better ? _("at least") : _("at most"), 1),
      create_field(metric, given             ? given->budget
                           : proposes_budget ? metric->budget.usual
                                             : NAN),
      create_word(*metric->unit ? _(metric->unit) : "", 0),
  };

  GtkWidget *const cells[] = {row->check, row->relation, row->field, row->unit};
  for (int column = 0; column < (int)G_N_ELEMENTS(cells); column++) {
    gtk_grid_attach(grid, cells[column], column, place, 1, 1);
    if (column == 0)
      continue;
    g_object_bind_property(row->check, "active", cells[column], "sensitive", G_BINDING_SYNC_CREATE);
    g_object_bind_property(row->check, "visible", cells[column], "visible", G_BINDING_SYNC_CREATE);
  }
}

void
qs_metric_row_set_offered(const QsMetricRow *row, gboolean is_offered)
{
  gtk_widget_set_visible(row->check, is_offered);
}

gboolean
qs_metric_row_is_chosen(const QsMetricRow *row)
{
  return gtk_widget_get_visible(row->check) &&
         gtk_check_button_get_active(GTK_CHECK_BUTTON(row->check));
}

gboolean
qs_metric_row_read_budget(const QsMetricRow *row, double *budget)
{
  g_autofree char *text = g_strstrip(g_strdup(gtk_editable_get_text(GTK_EDITABLE(row->field))));

  *budget = NAN;
  /* Many languages have a decimal comma. */
  gboolean is_valid =
      !*text || qs_metric_parse_budget(row->metric, g_strdelimit(text, ",", '.'), budget);
  qs_widget_set_class(row->field, "error", !is_valid);
  return is_valid;
}
