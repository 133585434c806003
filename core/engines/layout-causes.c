/* A runtime changes the layout in front of a layer, and back behind it. Then it pushes those
 * changes through Q, DQ and elementwise nodes, so the layer may be some nodes away. */
#include "core/engines/layout-causes.h"

#include "core/graph/ops.h"

/* Bounds the searches, in nodes or steps. */
#define MAX_DISTANCE 256

typedef struct {
  const QsGraph *graph;
  const QsStepClues *clues;
  const QsEngineStep *steps;
  guint count;
  guint8 *is_changed_back; /* by step: a change of layout has taken its result */
} Run;

typedef enum {
  UNCLEAR,
  INTO, /* the layout that a layer wants */
  BACK,
} Direction;

static gboolean
wants_layout(const QsNode *node)
{
  return node && (qs_node_is_layer(node) || strstr(node->op, "Pool"));
}

static void
queue_once(GPtrArray *queue, const QsNode *node)
{
  if (node && queue->len < MAX_DISTANCE && !g_ptr_array_find(queue, node, NULL))
    g_ptr_array_add(queue, (gpointer)node);
}

/* @start (nullable) if it wants a layout, or else the nearest node that does. Returns: (nullable)
 */
static const QsNode *
find_nearest(const QsNode *start, Direction direction)
{
  g_autoptr(GPtrArray) queue = g_ptr_array_new();

  queue_once(queue, start);
  for (guint i = 0; i < queue->len; i++) {
    const QsNode *node = queue->pdata[i];
    const QsValue *output = qs_node_output(node, 0);
    if (wants_layout(node))
      return node;
    for (guint k = 0; direction == BACK && k < node->inputs->len; k++)
      queue_once(queue, qs_node_input(node, k) ? qs_node_input(node, k)->producer : NULL);
    for (guint k = 0; direction == INTO && output && k < output->uses->len; k++)
      queue_once(queue, qs_value_use(output, k).node);
  }
  return NULL;
}

/* Of the nearest step that does more than change a layout. @stride: 1 or -1. Returns: (nullable) */
static const QsNode *
find_neighbour(const Run *run, guint index, int stride)
{
  for (guint i = index + stride, n = 0; i < run->count && n < MAX_DISTANCE; i += stride, n++)
    if (!run->steps[i].changes_layout && run->steps[i].node != QS_NO_HANDLE)
      return qs_graph_node(run->graph, run->steps[i].node);
  return NULL;
}

static gboolean
has_channels_moved_last(const QsShape *first, const QsShape *last)
{
  if (first->rank < 3 || last->rank != first->rank || first->dims[1] != last->dims[last->rank - 1])
    return FALSE;
  return memcmp(first->dims + 2, last->dims + 1, (first->rank - 2) * sizeof *first->dims) == 0;
}

static Direction
find_direction(const QsStepClues *clues, const char *op)
{
  gboolean into = has_channels_moved_last(&clues->input.shape, &clues->output.shape);
  gboolean back = has_channels_moved_last(&clues->output.shape, &clues->input.shape);

  if (g_str_has_suffix(op, "Input") || strstr(clues->name, "_input_reshape"))
    return INTO;
  if (g_str_has_suffix(op, "Output") || strstr(clues->name, "_output_reshape"))
    return BACK;
  return !g_str_equal(op, "Transpose") || into == back ? UNCLEAR : into ? INTO : BACK;
}

static gboolean
are_alike(const QsType *a, const QsType *b)
{
  return a->dtype == b->dtype && a->shape.rank >= 0 && qs_shape_equal(&a->shape, &b->shape);
}

/* A step runs just before the first one that needs it. So a change back may come long after the
 * step whose result it takes, which is then known by its shape. Returns: (nullable) */
static const QsNode *
find_source(const Run *run, guint index)
{
  for (guint i = index - 1; i < run->count && index - i < MAX_DISTANCE; i--) {
    if (run->steps[i].changes_layout || run->is_changed_back[i] ||
        !are_alike(&run->clues[i].output, &run->clues[index].input))
      continue;
    run->is_changed_back[i] = TRUE;
    return qs_graph_node(run->graph, run->steps[i].node);
  }
  return find_neighbour(run, index, -1);
}

/* Returns: (nullable) */
static const QsNode *
find_cause(const Run *run, guint index)
{
  const QsStepClues *clues = &run->clues[index];
  const QsNode *before = qs_graph_node(run->graph, clues->named);
  const QsNode *after = qs_graph_node(run->graph, clues->last_named);
  Direction direction = find_direction(clues, run->steps[index].op);

  if (!before) {
    before = direction == BACK ? find_source(run, index) : find_neighbour(run, index, -1);
    after = find_neighbour(run, index, 1);
  }
  if (direction == UNCLEAR)
    direction = wants_layout(after) ? INTO : BACK;

  const QsNode *cause = find_nearest(direction == INTO ? after : before, direction);
  if (!cause)
    cause = direction == INTO ? find_nearest(before, BACK) : find_nearest(after, INTO);
  return cause ? cause : after ? after : before;
}

void
qs_find_layout_causes(const QsGraph *graph, const QsStepClues *clues, QsEngineStep *steps,
                      guint count)
{
  g_autofree guint8 *is_changed_back = g_new0(guint8, count + 1);
  const Run run = {graph, clues, steps, count, is_changed_back};

  for (guint i = 0; i < count; i++) {
    const QsNode *cause = steps[i].changes_layout ? find_cause(&run, i) : NULL;
    if (cause)
      steps[i].node = cause->handle;
  }
}
