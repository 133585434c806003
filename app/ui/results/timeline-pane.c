#include <glib/gi18n.h>

#include "app/ui/results/chart.h"
#include "app/ui/widgets/widgets.h"
#include "app/view/format.h"

#define HALF_HEIGHT 0.33

/* Each listed run has a row, and a mark's id is step * rows + row. */
static const QsRunProfile *
run_of(const QsState *state, guint row)
{
  return state->profile->runs->pdata[row];
}

static const QsStepProfile *
step_of(const QsState *state, guint id)
{
  guint n_rows = state->profile->n_listed;

  return &g_array_index(run_of(state, id % n_rows)->steps, QsStepProfile, id / n_rows);
}

static QsHandle
node_of(const QsStepProfile *step)
{
  return step->nodes->len > 0 ? g_array_index(step->nodes, QsHandle, 0) : QS_NO_HANDLE;
}

static char *
on_describe(QsChart *self, guint id)
{
  const QsState *state = qs_pane_get_state(self);
  const QsStepProfile *step = step_of(state, id);
  const QsNode *node = qs_graph_node(state->model->graph, node_of(step));
  g_autofree char *name = node ? qs_format_node_name(node) : g_strdup("");
  g_autofree char *time = qs_format_ms(step->latency_ms);
  g_autofree char *kernel = qs_format_kernel(step);

  return g_strdup_printf("%s · %s\n%s\n%s", step->op, time, name, kernel);
}

static void
on_activated(QsChart *self, guint id)
{
  qs_graph_view_select_one(qs_pane_get_session(self)->view,
                           node_of(step_of(qs_pane_get_state(self), id)), TRUE);
  qs_plot_set_current(self->plot, id);
}

/* Returns: their total time. @plot: (nullable) */
static double
add_steps(QsPlot *plot, const QsState *state, guint row)
{
  const GArray *steps = run_of(state, row)->steps;
  double start = 0;

  for (guint i = 0; i < steps->len; i++) {
    const QsStepProfile *step = &g_array_index(steps, QsStepProfile, i);

    if (plot)
      qs_plot_add(plot, (QsMark){QS_MARK_BOX,
                                 {start, row - HALF_HEIGHT},
                                 qs_work_color(step->work),
                                 i * state->profile->n_listed + row,
                                 {start + step->latency_ms, row + HALF_HEIGHT}});
    start += step->latency_ms;
  }
  return start;
}

static void
draw(QsChart *self, const QsState *state)
{
  guint n_rows = state->profile->n_listed;
  g_autofree const char **names = g_new0(const char *, n_rows + 1);
  double longest = 0;

  for (guint row = 0; row < n_rows; row++) {
    names[row] = _(run_of(state, row)->kind->label);
    longest = MAX(longest, add_steps(NULL, state, row));
  }
  qs_plot_start(self->plot, (QsAxis){0, longest, " ms"},
                (QsAxis){n_rows - 0.5, -0.5, .rows = names});
  for (guint row = 0; row < n_rows; row++)
    add_steps(self->plot, state, row);
  gtk_label_set_text(
      self->caption,
      _("Each block is a step of Quantscope's own kernels. A click goes to its node."));
  qs_fill_work_legend(self->legend);
}

static void
update(QsChart *self, const QsState *state, guint changes)
{
  const QsRunProfile *target = qs_profile_run(state->profile, &qs_run_target);
  const GArray *steps = target->steps;
  guint current = QS_NO_MARK, row = 0;

  g_ptr_array_find(state->profile->runs, target, &row);
  if (changes & (QS_CHANGE_PROFILE | QS_CHANGE_PALETTE))
    draw(self, state);
  if (!(changes & (QS_CHANGE_PROFILE | QS_CHANGE_SELECTION)))
    return;
  for (guint i = 0; state->cursor != QS_NO_HANDLE && i < steps->len; i++) {
    const QsStepProfile *step = &g_array_index(steps, QsStepProfile, i);

    if (node_of(step) == state->cursor &&
        (current == QS_NO_MARK || step->work != QS_WORK_CONVERSION))
      current = i * state->profile->n_listed + row;
  }
  qs_plot_set_current(self->plot, current);
}

const QsChartKind qs_timeline_chart = {N_("The steps of each run"), update, on_describe,
                                       on_activated};
