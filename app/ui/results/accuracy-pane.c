#include <glib/gi18n.h>
#include <math.h>

#include "app/ui/results/chart.h"
#include "app/ui/widgets/widgets.h"
#include "app/view/format.h"
#include "core/graph/qdq.h"
#include "core/graph/text.h"

/* Better than this is as good as exact, and would flatten the rest. */
#define CEILING_DB 70.0

static char *
on_describe(QsChart *self, QsHandle handle)
{
  const QsState *state = qs_pane_get_state(self);
  const QsNode *node = qs_graph_node(state->model->graph, handle);
  g_autofree char *op = qs_text_printable(node->op);
  g_autofree char *name = qs_format_node_name(node);
  g_autofree char *accumulated = qs_format_db(state->profile->nodes[handle].sqnr_db, 1);
  g_autofree char *own = qs_format_db(state->profile->nodes[handle].local_sqnr_db, 1);

  return g_strdup_printf(_("%s %s\nAccumulated: %s\nThis node alone: %s"), op, name, accumulated,
                         own);
}

static void
on_activated(QsChart *self, QsHandle node)
{
  qs_graph_view_select_one(qs_pane_get_session(self)->view, node, TRUE);
}

/* Returns: (transfer full): of QsHandle, from the input to the output */
static GArray *
list_measured(const QsProfile *profile)
{
  GArray *nodes = g_array_new(FALSE, FALSE, sizeof(QsHandle));

  QS_FOR_EACH_NODE (node, profile->model->graph)
    if (!isnan(profile->nodes[node->handle].sqnr_db) && !qs_node_is_q(node) && !qs_node_is_dq(node))
      g_array_append_val(nodes, node->handle);
  return nodes;
}

static QsAxis
find_axis(const QsProfile *profile, const GArray *nodes)
{
  double low = CEILING_DB, high = -INFINITY;

  for (guint i = 0; i < nodes->len; i++) {
    const QsNodeProfile *node = &profile->nodes[g_array_index(nodes, QsHandle, i)];

    low = fmin(low, fmax(fmin(node->sqnr_db, node->local_sqnr_db), -10));
    high = fmax(high, fmin(fmax(node->sqnr_db, node->local_sqnr_db), CEILING_DB));
  }
  return qs_axis_around(MIN(low, high - 10), MAX(high, low), " dB");
}

static void
add_line(QsPlot *plot, const QsNodeProfile *measured, const GArray *nodes, QsColor color,
         gboolean leads)
{
  for (guint i = 0; i < nodes->len; i++) {
    QsHandle node = g_array_index(nodes, QsHandle, i);
    qs_plot_add(
        plot,
        (QsMark){QS_MARK_LINE, {i, measured[node].sqnr_db}, color, leads ? node : QS_NO_MARK});
  }
}

/* Returns: the node with the worst error of its own, or QS_NO_HANDLE if all are exact */
static QsHandle
find_culprit(const QsProfile *profile, const GArray *nodes)
{
  QsHandle culprit = QS_NO_HANDLE;
  double worst = CEILING_DB;

  for (guint i = 0; i < nodes->len; i++) {
    QsHandle node = g_array_index(nodes, QsHandle, i);

    if (profile->nodes[node].local_sqnr_db < worst) {
      worst = profile->nodes[node].local_sqnr_db;
      culprit = node;
    }
  }
  return culprit;
}

/* Returns: (nullable) */
static const char *
describe_saturation(const QsState *state)
{
  if (state->profile->emulate_saturation)
    return _("This is with AVX2’s saturation.");
  return qs_state_can_saturate(state)
             ? _("This leaves out AVX2’s saturation, which the main menu can emulate.")
             : NULL;
}

static char *
describe_culprit(const QsState *state, QsHandle culprit)
{
  const QsProfile *profile = state->profile;
  const QsNode *node = qs_graph_node(profile->model->graph, culprit);
  g_autofree char *output = qs_format_db(qs_profile_run(profile, &qs_run_target)->sqnr_db, 1);
  g_autofree char *own = node ? qs_format_db(profile->nodes[culprit].local_sqnr_db, 1) : NULL;
  g_autofree char *name = node ? qs_format_node_name(node) : NULL;
  g_autofree char *text =
      node ? g_strdup_printf(_("Output: %s. The worst node alone is the %s at %s, with %s."),
                             output, node->op, name, own)
      : isnan(qs_profile_run(profile, &qs_run_target)->sqnr_db)
          ? g_strdup(_("The output’s error is not known."))
          : g_strdup_printf(_("Output: %s. No node has an error to speak of."), output);
  g_autofree char *warning = qs_profile_dup_warning(profile);
  const char *remarks[] = {
      warning,
      profile->random_samples ? _("On random samples.") : NULL,
      describe_saturation(state),
      node ? _("Sensitivity shows which nodes matter to the output.") : NULL,
  };
  GString *caption = g_string_new(text);

  for (guint i = 0; i < G_N_ELEMENTS(remarks); i++)
    if (remarks[i])
      g_string_append_printf(caption, " %s", remarks[i]);
  return g_string_free(caption, FALSE);
}

static void
draw(QsChart *self, const QsState *state)
{
  const QsProfile *profile = state->profile;
  const QsPalette *palette = qs_palette_get();
  g_autoptr(GArray) nodes = list_measured(profile);
  QsHandle culprit = find_culprit(profile, nodes);
  QsColor own = palette->precisions[QS_PRECISION_INT8],
          worst = palette->severities[QS_SEVERITY_ERROR];
  QsPlot *plot = self->plot;

  qs_plot_start(plot, (QsAxis){-0.5 - 0.01 * nodes->len, 1.01 * nodes->len - 0.5},
                find_axis(profile, nodes));
  if (state->profile->earlier_nodes)
    add_line(plot, state->profile->earlier_nodes, nodes, palette->theme.border, FALSE);
  add_line(plot, profile->nodes, nodes, palette->theme.selection, TRUE);
  for (guint i = 0; i < nodes->len; i++) {
    QsHandle node = g_array_index(nodes, QsHandle, i);

    if (profile->nodes[node].local_sqnr_db < CEILING_DB)
      qs_plot_add(plot, (QsMark){node == culprit ? QS_MARK_DIAMOND : QS_MARK_DOT,
                                 {i, profile->nodes[node].local_sqnr_db},
                                 node == culprit ? worst : own,
                                 node});
  }
  qs_label_take_text(self->caption, describe_culprit(state, culprit));
  qs_box_clear(self->legend);
  gtk_box_append(self->legend, qs_line_new(_("From the input to the output:"), "dim tiny"));
  gtk_box_append(self->legend,
                 qs_symbol_entry_new("━", palette->theme.selection, _("Accumulated")));
  if (state->profile->earlier_nodes)
    gtk_box_append(self->legend, qs_symbol_entry_new("━", palette->theme.border, _("Before")));
  gtk_box_append(self->legend, qs_symbol_entry_new("●", own, _("The node alone")));
  gtk_box_append(self->legend, qs_symbol_entry_new("◆", worst, _("Worst")));
}

static void
update(QsChart *self, const QsState *state, guint changes)
{
  if (changes & (QS_CHANGE_PROFILE | QS_CHANGE_PALETTE))
    draw(self, state);
  if (changes & QS_CHANGE_SELECTION)
    qs_plot_set_current(self->plot, state->cursor);
}

const QsChartKind qs_accuracy_chart = {N_("The error along the model's depth"), update, on_describe,
                                       on_activated};
