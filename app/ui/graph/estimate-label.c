#include "app/ui/graph/estimate-label.h"

#include <glib/gi18n.h>
#include <math.h>

#include "app/ui/widgets/widgets.h"
#include "app/view/format.h"
#include "core/graph/text.h"

/* The profile's own figure is from another moment, and so no measure of the edit. */
static char *
describe_time(const QsState *state)
{
  const QsQuickEstimate *estimate = &state->estimate;
  g_autofree char *time = qs_format_ms(estimate->latency_ms);
  /* There is little room, so the place is named only if it is not the header's engine. */
  g_autofree char *place = state->options.engine->via ? qs_format_place(&estimate->engine) : NULL;
  g_autofree char *now = g_strjoin(" ", time, place, NULL);
  g_autofree char *earlier = qs_format_ms(estimate->earlier_ms);

  if (isnan(estimate->earlier_ms))
    return g_steal_pointer(&now);
  /* Translators: two times. The second is that of the model as it was last profiled. */
  return g_strdup_printf(_("%s (as profiled: %s)"), now, earlier);
}

void
qs_label_show_estimate(GtkLabel *label, const QsState *state)
{
  gtk_widget_set_visible(GTK_WIDGET(label), state->has_estimate);
  if (!state->has_estimate)
    return;

  g_autofree char *time = describe_time(state);
  g_autofree char *error = qs_format_db(state->estimate.sqnr_db, 1);
  g_autofree char *place = qs_format_place(&state->estimate.engine);
  /* Translators: %s is a place, as “in ONNX Runtime 1.32.0”. */
  g_autofree char *tooltip = g_strdup_printf(_("A quick run of the edited model, timed %s"), place);

  gtk_widget_set_tooltip_text(GTK_WIDGET(label), tooltip);
  if (state->estimate.uncompared >= 0) {
    const QsValue *output = state->model->graph->outputs->pdata[state->estimate.uncompared];
    g_autofree char *name = qs_text_printable(output->name);

    /* Translators: a time and an output's name. */
    qs_label_take_text(
        label,
        g_strdup_printf(_("Now %s · the reference’s “%s” has no numbers on the first sample"), time,
                        name));
    return;
  }
  /* Translators: a time and an SQNR. */
  qs_label_take_text(label, g_strdup_printf(_("Now %s · %s on one sample"), time, error));
}
