#include <glib/gi18n.h>

#include "app/ui/results/chart.h"
#include "app/ui/widgets/widgets.h"
#include "app/view/format.h"

#define HALF_HEIGHT 0.33

/* A runtime gives no steps for the float model. */
static gboolean
has_row(const QsProfile *profile, const QsRunProfile *run)
{
  return run->kind != &qs_run_float || (!profile->is_float && run->steps->len > 0);
}

/* A mark's id is step * listed runs + run. */
static const QsRunProfile *
run_of(const QsState *state, guint index)
{
  return state->profile->runs->pdata[index];
}

static const QsStepProfile *
step_of(const QsState *state, guint id)
{
  guint n_runs = state->profile->n_listed;

  return &g_array_index(run_of(state, id % n_runs)->steps, QsStepProfile, id / n_runs);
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
add_steps(QsPlot *plot, const QsState *state, guint run, guint row)
{
  const GArray *steps = run_of(state, run)->steps;
  double start = 0;

  for (guint i = 0; i < steps->len; i++) {
    const QsStepProfile *step = &g_array_index(steps, QsStepProfile, i);

    if (plot)
      qs_plot_add(plot, (QsMark){QS_MARK_BOX,
                                 {start, row - HALF_HEIGHT},
                                 qs_work_color(step->work),
                                 i * state->profile->n_listed + run,
                                 {start + step->latency_ms, row + HALF_HEIGHT}});
    start += step->latency_ms;
  }
  return start;
}

static char *
describe_rows(const QsProfile *profile)
{
  g_autofree char *title = qs_engine_info_dup_title(&profile->engine);

  return g_strdup_printf(
      qs_engine_info_is_builtin(&profile->engine) || profile->obstacle
          ? _("Each block is a step of %s. A click goes to its node.")
          : _("Each block is a step: in the first three rows of Quantscope’s own "
              "kernels, and below them of %s. A click goes to its node."),
      title);
}

static void
draw(QsChart *self, const QsState *state)
{
  const QsProfile *profile = state->profile;
  g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(profile->n_listed, g_free, TRUE);
  double longest = 0;

  for (guint run = 0; run < profile->n_listed; run++) {
    if (!has_row(profile, run_of(state, run)))
      continue;
    g_ptr_array_add(names, qs_format_run(profile, run_of(state, run)));
    longest = MAX(longest, add_steps(NULL, state, run, 0));
  }
  qs_plot_start(self->plot, (QsAxis){0, longest, " ms"},
                (QsAxis){names->len - 0.5, -0.5, .rows = (const char **)names->pdata});
  for (guint run = 0, row = 0; run < profile->n_listed; run++)
    if (has_row(profile, run_of(state, run)))
      add_steps(self->plot, state, run, row++);
  qs_label_take_text(self->caption, describe_rows(profile));
  qs_fill_work_legend(self->legend);
}

static void
update(QsChart *self, const QsState *state, guint changes)
{
  const QsRunProfile *deployed = qs_profile_deployed(state->profile);
  const GArray *steps = deployed->steps;
  guint current = QS_NO_MARK, run = 0;

  g_ptr_array_find(state->profile->runs, deployed, &run);
  if (changes & (QS_CHANGE_PROFILE | QS_CHANGE_PALETTE))
    draw(self, state);
  if (!(changes & (QS_CHANGE_PROFILE | QS_CHANGE_SELECTION)))
    return;
  for (guint i = 0; state->cursor != QS_NO_HANDLE && i < steps->len; i++) {
    const QsStepProfile *step = &g_array_index(steps, QsStepProfile, i);

    if (node_of(step) == state->cursor &&
        (current == QS_NO_MARK || step->work != QS_WORK_CONVERSION))
      current = i * state->profile->n_listed + run;
  }
  qs_plot_set_current(self->plot, current);
}

const QsChartKind qs_timeline_chart = {N_("The steps of each run"), update, on_describe,
                                       on_activated};
