#include "app/ui/inspector/tensor-card.h"

#include <glib/gi18n.h>
#include <math.h>

#include "app/ui/widgets/plot.h"
#include "app/ui/widgets/widgets.h"
#include "app/view/format.h"

#define SHOWN_ELEMENTS 12

static QsPlot *
add_plot(GtkBox *card, const char *name, int height)
{
  QsPlot *plot = g_object_new(QS_TYPE_PLOT, "height-request", height, "focusable", FALSE, NULL);

  gtk_accessible_update_property(GTK_ACCESSIBLE(plot), GTK_ACCESSIBLE_PROPERTY_LABEL, name, -1);
  gtk_box_append(card, GTK_WIDGET(plot));
  return plot;
}

/* Heights are logarithmic: the tails are what a range is chosen by. */
static void
add_histogram(GtkBox *card, const QsTensorView *view)
{
  const QsPalette *palette = qs_palette_get();
  gboolean has_both = view->original.count > 0 && view->rounded.count > 0;
  const guint64 *bars = view->original.count > 0 ? view->original.bins : view->rounded.bins;
  QsColor inside = qs_color_mix(palette->theme.card, palette->theme.selection, 0.55);
  QsColor beyond = palette->severities[QS_SEVERITY_WARNING];
  QsColor line = palette->precisions[QS_PRECISION_INT8];
  QsPlot *plot = add_plot(card, _("Histogram"), 116);
  GtkWidget *legend = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 10);
  double width = MAX(view->high - view->low, 1e-30) / QS_VIEW_BINS, top = 0;

  for (int bin = 0; bin < QS_VIEW_BINS; bin++)
    top = MAX(top, log1p((double)MAX(bars[bin], view->rounded.bins[bin])));
  qs_plot_start(plot, (QsAxis){view->low - width, view->high + width, ""}, (QsAxis){0, top});
  for (int bin = 0; bin < QS_VIEW_BINS; bin++) {
    double start = view->low + bin * width;
    gboolean is_clipped = start + width <= view->range_min || start >= view->range_max;

    qs_plot_add(plot, (QsMark){QS_MARK_BOX,
                               {start, 0},
                               is_clipped ? beyond : inside,
                               QS_NO_MARK,
                               {start + width, log1p((double)bars[bin])}});
  }
  for (int bin = 0; has_both && bin < QS_VIEW_BINS; bin++)
    qs_plot_add(plot,
                (QsMark){QS_MARK_LINE,
                         {view->low + (bin + 0.5) * width, log1p((double)view->rounded.bins[bin])},
                         line,
                         QS_NO_MARK});
  if (has_both) {
    gtk_box_append(GTK_BOX(legend),
                   qs_legend_entry_new(inside, view->from_reference ? _("Reference") : _("Float")));
    gtk_box_append(GTK_BOX(legend), qs_symbol_entry_new("━", line, _("Configured")));
  }
  if (!isnan(view->range_min)) {
    qs_plot_add_rule(plot, GTK_ORIENTATION_VERTICAL, view->range_min, beyond, NULL);
    qs_plot_add_rule(plot, GTK_ORIENTATION_VERTICAL, view->range_max, beyond, NULL);
    gtk_box_append(GTK_BOX(legend), qs_symbol_entry_new("┆", beyond, _("Range")));
  }
  gtk_box_append(card, legend);
}

static void
add_scales(GtkBox *card, const QsTensor *scales)
{
  QsPlot *plot;
  double top = 0;

  gtk_box_append(card, qs_line_new(_("The scale of each channel"), "dim"));
  plot = add_plot(card, _("The scale of each channel"), 64);
  for (gsize i = 0; i < scales->count; i++)
    top = fmax(top, qs_tensor_get(scales, i));
  qs_plot_start(plot, (QsAxis){0, (double)scales->count, ""}, (QsAxis){0, top});
  for (gsize i = 0; i < scales->count; i++)
    qs_plot_add(plot, (QsMark){QS_MARK_BOX,
                               {(double)i, 0},
                               qs_palette_get()->precisions[QS_PRECISION_INT8],
                               QS_NO_MARK,
                               {(double)i + 1, qs_tensor_get(scales, i)}});
}

static void
add_figures(GtkBox *card, const QsTensorView *view)
{
  const QsDistribution *numbers = view->original.count > 0 ? &view->original : &view->rounded;
  guint64 n_not_finite = MAX(view->original.n_not_finite, view->rounded.n_not_finite);

  qs_add_fact(card, _("Values"), g_strdup_printf(_("%.4g to %.4g"), numbers->min, numbers->max));
  qs_add_fact(card, _("Mean"), g_strdup_printf("%.3g ± %.3g", numbers->mean, numbers->deviation));
  qs_add_fact(card, _("Zeros"), qs_format_share(numbers->n_zeros, numbers->count));
  if (n_not_finite > 0)
    qs_add_fact(card, _("Infinite, NaN or masks"),
                g_strdup_printf("%" G_GUINT64_FORMAT, n_not_finite));
  if (!isnan(view->range_min))
    qs_add_fact(card, _("Range"),
                g_strdup_printf(_("%.4g to %.4g"), view->range_min, view->range_max));
  if (!isnan(view->range_min) && view->original.count > 0)
    qs_add_fact(card, _("Clipped"), g_strdup_printf("%.2g%%", 100 * view->clipped_share));
  if (!isnan(view->sqnr_db))
    qs_add_fact(card, "SQNR", qs_format_db(view->sqnr_db, 1));
}

static void
add_view(GtkBox *card, const QsTensorView *view)
{
  g_autofree char *elements = qs_tensor_to_string(view->tensor, SHOWN_ELEMENTS);
  g_autofree char *source = g_strdup_printf(
      ngettext("From %u sample.", "From the first %u samples.", view->n_samples), view->n_samples);

  if (view->original.count + view->rounded.count > 0) {
    add_histogram(card, view);
    add_figures(card, view);
  }
  if (view->scales)
    add_scales(card, view->scales);
  gtk_box_append(card, qs_paragraph_new(elements, "dim tiny numeric"));
  if (view->n_samples > 0)
    gtk_box_append(card, view->random_samples
                             ? qs_paragraph_new(_("On random samples."), "warning tiny")
                             : qs_paragraph_new(source, "dim tiny"));
  gtk_box_append(card, g_object_new(GTK_TYPE_BUTTON, "label", _("Save as .npy…"), "action-name",
                                    "win.save-tensor", "css-classes",
                                    (const char *[]){"compact", NULL}, NULL));
}

GtkWidget *
qs_tensor_card_new(const QsState *state)
{
  GtkBox *card = GTK_BOX(qs_box_new(GTK_ORIENTATION_VERTICAL, 5, "tensor"));

  if (state->tensor)
    add_view(card, state->tensor);
  else if (state->tensor_problem)
    gtk_box_append(card, qs_paragraph_new(state->tensor_problem, "warning"));
  else
    gtk_box_append(card, g_object_new(GTK_TYPE_SPINNER, "spinning", TRUE, NULL));
  return GTK_WIDGET(card);
}
