#include "app/ui/results/timeline-pane.h"

#include <glib/gi18n.h>

#include "app/ui/results/chart.h"
#include "app/ui/widgets/widgets.h"
#include "app/view/format.h"

/* The three runs, and the target's of the profile before. A mark's id is step * N_ROWS + row. */
#define N_ROWS (QS_N_RUNS + 1)
#define HALF_HEIGHT 0.33

struct _QsTimelinePane {
  QsPane parent_instance;
  QsChart chart;
};

G_DEFINE_FINAL_TYPE(QsTimelinePane, qs_timeline_pane, QS_TYPE_PANE)

static const GArray *
steps_of(const QsState *state, guint row)
{
  return row < QS_N_RUNS ? state->profile->runs[row].steps
                         : state->profile->earlier->runs[QS_RUN_TARGET].steps;
}

static const QsStepProfile *
step_of(const QsState *state, guint id)
{
  return &g_array_index(steps_of(state, id % N_ROWS), QsStepProfile, id / N_ROWS);
}

static QsHandle
node_of(const QsStepProfile *step)
{
  return step->nodes->len > 0 ? g_array_index(step->nodes, QsHandle, 0) : QS_NO_HANDLE;
}

static char *
on_describe(QsTimelinePane *self, guint id)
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
on_activated(QsTimelinePane *self, guint id)
{
  qs_session_select_one(qs_pane_get_session(self), node_of(step_of(qs_pane_get_state(self), id)),
                        TRUE);
  qs_plot_set_current(self->chart.plot, id);
}

/* Returns: their total time. @plot: (nullable) */
static double
add_steps(QsPlot *plot, const GArray *steps, guint row)
{
  double start = 0;

  for (guint i = 0; i < steps->len; i++) {
    const QsStepProfile *step = &g_array_index(steps, QsStepProfile, i);

    if (plot)
      qs_plot_add(plot, (QsMark){QS_MARK_BOX,
                                 {start, row - HALF_HEIGHT},
                                 qs_work_color(step->work),
                                 i * N_ROWS + row,
                                 {start + step->latency_ms, row + HALF_HEIGHT}});
    start += step->latency_ms;
  }
  return start;
}

static void
draw(QsTimelinePane *self, const QsState *state)
{
  guint n_rows = state->profile->earlier ? N_ROWS : QS_N_RUNS;
  const char *names[N_ROWS + 1] = {NULL};
  double longest = 0;

  for (guint row = 0; row < n_rows; row++) {
    names[row] = row < QS_N_RUNS ? qs_run_label(row) : _("The target before");
    longest = MAX(longest, add_steps(NULL, steps_of(state, row), row));
  }
  qs_plot_start(self->chart.plot, (QsAxis){0, longest, " ms"},
                (QsAxis){n_rows - 0.5, -0.5, .rows = names});
  for (guint row = 0; row < n_rows; row++)
    add_steps(self->chart.plot, steps_of(state, row), row);
  qs_fill_work_legend(self->chart.legend);
}

static void
qs_timeline_pane_update(QsPane *pane, const QsState *state, guint changes)
{
  QsTimelinePane *self = QS_TIMELINE_PANE(pane);
  const GArray *steps = steps_of(state, QS_RUN_TARGET);
  guint current = QS_NO_MARK;

  if (changes & (QS_CHANGE_PROFILE | QS_CHANGE_PALETTE))
    draw(self, state);
  if (!(changes & (QS_CHANGE_PROFILE | QS_CHANGE_SELECTION)))
    return;
  for (guint i = 0; state->cursor != QS_NO_HANDLE && i < steps->len; i++) {
    const QsStepProfile *step = &g_array_index(steps, QsStepProfile, i);

    if (node_of(step) == state->cursor &&
        (current == QS_NO_MARK || step->work != QS_WORK_CONVERSION))
      current = i * N_ROWS + QS_RUN_TARGET;
  }
  qs_plot_set_current(self->chart.plot, current);
}

static void
qs_timeline_pane_class_init(QsTimelinePaneClass *klass)
{
  QS_PANE_CLASS(klass)->update = qs_timeline_pane_update;
}

static void
qs_timeline_pane_init(QsTimelinePane *self)
{
  self->chart = qs_chart_attach(QS_PANE(self), _("The steps of each run"));
  gtk_label_set_text(
      self->chart.caption,
      _("Each block is a step of Quantscope's own kernels. A click goes to its node."));
  g_signal_connect_swapped(self->chart.plot, "describe", G_CALLBACK(on_describe), self);
  g_signal_connect_swapped(self->chart.plot, "activated", G_CALLBACK(on_activated), self);
}
