/* Runs the phases after the first, and plans them anew when what they read has changed. */
#include "core/runtime/phase.h"

/* Only inference is trusted, and whatever gets a content is a constant from then on. */
static QsGraph *
copy_for_planning(const QsGraph *source)
{
  QsGraph *graph = qs_graph_copy(source);

  for (guint i = 0; i < graph->values->len; i++) {
    QsValue *value = qs_graph_value(graph, i);
    value->declared = value->is_input ? value->type : QS_TYPE_UNKNOWN;
    value->is_input = FALSE;
  }
  return graph;
}

QsSequel *
qs_sequel_new(const QsPhase *first, const QsGraph *graph)
{
  QsSequel *sequel = g_new(QsSequel, 1);

  *sequel = (QsSequel){
      .graph = copy_for_planning(graph),
      .nodes = g_ptr_array_new(),
      .steps = g_array_new(FALSE, FALSE, sizeof(QsStep)),
      .step_of = g_new0(guint, graph->nodes->len),
      .results = g_new0(QsOperand *, graph->values->len + 1),
      .phases = g_ptr_array_new_with_free_func((GDestroyNotify)qs_phase_free),
  };
  for (guint i = 0; i < first->waiting->len; i++) {
    const QsNode *node = g_ptr_array_index(first->waiting, i);
    g_ptr_array_add(sequel->nodes, qs_graph_node(sequel->graph, node->handle));
    g_array_append_vals(sequel->steps, &(QsStep){.node = node, .kernel = "none"}, 1);
    sequel->step_of[node->handle] = i;
  }
  return sequel;
}

void
qs_sequel_free(QsSequel *sequel)
{
  g_ptr_array_unref(sequel->phases);
  g_ptr_array_unref(sequel->nodes);
  g_array_unref(sequel->steps);
  g_free(sequel->step_of);
  g_free(sequel->results);
  qs_graph_free(sequel->graph);
  g_free(sequel);
}

static gboolean
still_fits(const QsPhase *phase)
{
  for (guint i = 0; i < phase->imports->len; i++) {
    const QsImport *import = &g_array_index(phase->imports, QsImport, i);
    const QsTensor *content = import->content;

    if (import->data != import->source->data ||
        !qs_shape_equal(&import->shape, &import->source->shape) ||
        (content && memcmp(qs_tensor_data(content, NULL), import->data, content->n_bytes) != 0))
      return FALSE;
  }
  return TRUE;
}

/* A change of layout counts towards the step of the node that needed it. */
static void
publish_steps(const QsPlan *root, const QsPlan *part)
{
  const QsSequel *sequel = root->sequel;

  for (guint i = 0; i < part->steps->len; i++) {
    QsPlanStep *step = g_ptr_array_index(part->steps, i);
    guint place = sequel->step_of[step->info.node->handle];

    step->index = root->steps->len + place;
    if (!step->info.changes_layout)
      g_array_index(sequel->steps, QsStep, place).kernel = step->info.kernel;
  }
}

static gboolean
append_phase(QsPlan *root, const GPtrArray *nodes, GError **error)
{
  QsSequel *sequel = root->sequel;
  g_autoptr(QsPhase) phase = qs_phase_new(root, qs_plan_new_child(root), sequel->graph);

  if (!qs_phase_add_nodes(phase, nodes, root->job, error) ||
      !qs_phase_finish(phase, sequel->graph->outputs, error))
    return FALSE;
  publish_steps(root, phase->plan);
  g_ptr_array_add(sequel->phases, g_steal_pointer(&phase));
  return TRUE;
}

gboolean
qs_sequel_run(QsPlan *plan, const QsRunHooks *hooks, GError **error)
{
  GPtrArray *phases = plan->sequel->phases;
  const GPtrArray *nodes = plan->sequel->nodes;

  for (guint i = 0; nodes->len > 0; i++) {
    if (i < phases->len && !still_fits(g_ptr_array_index(phases, i)))
      g_ptr_array_set_size(phases, (gint)i);
    if (i == phases->len && !append_phase(plan, nodes, error))
      return FALSE;

    const QsPhase *phase = g_ptr_array_index(phases, i);
    if (!qs_plan_run_steps(plan, phase->plan, hooks, error))
      return FALSE;
    nodes = phase->waiting;
  }
  return TRUE;
}
