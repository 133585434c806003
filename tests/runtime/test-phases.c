/* Shapes and arguments that depend on data. */
#include "tests/runtime/fixture.h"

static QsPlan *
new_plan(QsGraph *graph, const char *outputs)
{
  g_autoptr(GError) error = NULL;

  qs_test_finish(graph, outputs);
  QsPlan *plan = qs_plan_new(graph, 1, NULL, &error);
  g_assert_no_error(error);
  return plan;
}

/* Takes the tensors. */
static gboolean
run(QsPlan *plan, QsTensor *first, QsTensor *second, const QsRunHooks *hooks, GError **error)
{
  g_autoptr(GPtrArray) feeds = g_ptr_array_new_with_free_func((GDestroyNotify)qs_tensor_unref);

  g_ptr_array_add(feeds, first);
  g_ptr_array_add(feeds, second);
  return qs_plan_run(plan, feeds, hooks, NULL, error);
}

static void
expect(const QsPlan *plan, guint index, QsShape shape, const double *numbers)
{
  g_autoptr(QsTensor) found = qs_plan_dup_output(plan, index, NULL);
  g_autoptr(QsTensor) wanted = qs_test_tensor(found->dtype, shape, numbers);

  g_assert_true(qs_tensor_equal(found, wanted));
}

static QsTensor *
new_six(void)
{
  return qs_test_tensor(QS_DTYPE_F32, QS_SHAPE(6), NUMBERS(1, -2, 3, -4, 5, -6));
}

static QsTensor *
new_pair(gint64 first, gint64 second)
{
  return qs_tensor_new_ints((gint64[]){first, second}, 2);
}

/* y sums the rows of Relu(x) in a shape that is fed; z waits for nothing. */
static QsGraph *
new_reshaping_graph(void)
{
  QsGraph *graph = qs_test_graph_new(17);

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(6));
  qs_test_input(graph, "shape", QS_DTYPE_S64, QS_SHAPE(2));
  qs_test_constant(graph, "axes", QS_DTYPE_S64, QS_SHAPE(1), NUMBERS(1));
  qs_test_node(graph, "Relu", "x", "positive");
  qs_test_node(graph, "Reshape", "positive shape", "matrix");
  qs_test_node(graph, "ReduceSum", "matrix axes", "y");
  qs_test_node(graph, "Neg", "x", "negated");
  qs_test_node(graph, "Abs", "negated", "z");
  return graph;
}

static void
test_fed_shape(void)
{
  g_autoptr(QsGraph) graph = new_reshaping_graph();
  g_autoptr(QsPlan) plan = new_plan(graph, "y z");
  g_autoptr(GError) error = NULL;

  for (guint i = 0; i < 2; i++) {
    g_assert_true(run(plan, new_six(), new_pair(2, 3), NULL, NULL));
    expect(plan, 0, QS_SHAPE(2, 1), NUMBERS(4, 5));
    g_assert_true(run(plan, new_six(), new_pair(-1, 2), NULL, NULL));
    expect(plan, 0, QS_SHAPE(3, 1), NUMBERS(1, 3, 5));
    expect(plan, 1, QS_SHAPE(6), NUMBERS(1, 2, 3, 4, 5, 6));

    g_assert_false(run(plan, new_six(), new_pair(4, 4), NULL, &error));
    g_assert_error(error, QS_ERROR, QS_ERROR_DATA);
    g_assert_nonnull(strstr(error->message, "“matrix” (Reshape)"));
    g_clear_error(&error);
  }
}

typedef struct {
  const QsGraph *graph;
  GString *seen;
} Watch;

static void
watch_and_overwrite(const QsValue *value, const QsView *view, gpointer user_data)
{
  Watch *watch = user_data;
  g_autofree char *shape = qs_shape_to_string(view->shape);

  g_assert_true(value == qs_graph_value(watch->graph, value->handle));
  g_string_append_printf(watch->seen, "%s %s, ", value->name, shape);
  if (g_str_equal(value->name, "matrix"))
    ((float *)view->data)[0] = 100;
}

static void
test_hooks(void)
{
  g_autoptr(QsGraph) graph = new_reshaping_graph();
  g_autoptr(QsPlan) plan = new_plan(graph, "y z");
  g_autoptr(GString) seen = g_string_new(NULL);
  double step_ms[] = {-1, -1, -1, -1, -1};
  QsRunHooks hooks = {watch_and_overwrite, &(Watch){graph, seen}, step_ms};

  g_assert_cmpuint(qs_plan_n_steps(plan), ==, G_N_ELEMENTS(step_ms));
  g_assert_true(run(plan, new_six(), new_pair(2, 3), &hooks, NULL));
  g_assert_cmpstr(seen->str, ==, "x 6, shape 2, positive 6, negated 6, z 6, matrix 2×3, y 2×1, ");
  expect(plan, 0, QS_SHAPE(2, 1), NUMBERS(103, 5));
  g_assert_true(qs_plan_step(plan, 3)->node == qs_graph_find_node(graph, "matrix"));
  g_assert_cmpstr(qs_plan_step(plan, 3)->kernel, ==, "alias");
  for (guint i = 0; i < G_N_ELEMENTS(step_ms); i++)
    g_assert_cmpfloat(step_ms[i], >=, 0);
}

/* Each phase settles the shape of the next: [start, limit) is summed, and that many are made. */
static void
test_chain(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);

  qs_test_input(graph, "start", QS_DTYPE_S64, QS_SHAPE_SCALAR);
  qs_test_input(graph, "limit", QS_DTYPE_S64, QS_SHAPE_SCALAR);
  qs_test_scalar(graph, "one", QS_DTYPE_S64, 1);
  qs_test_node(graph, "Range", "start limit one", "range");
  qs_test_node(graph, "ReduceSum", "range", "sum");
  qs_test_node(graph, "Expand", "limit sum", "y");
  g_autoptr(QsPlan) plan = new_plan(graph, "y range");

  static const double cases[][3] = {{1, 3, 3}, {2, 4, 5}, {0, 3, 3}, {2, 2, 0}};
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    double start = cases[i][0], limit = cases[i][1];
    g_assert_true(run(plan, qs_tensor_new_scalar(QS_DTYPE_S64, start),
                      qs_tensor_new_scalar(QS_DTYPE_S64, limit), NULL, NULL));
    expect(plan, 0, QS_SHAPE((gint64)cases[i][2]), NUMBERS(limit, limit, limit, limit, limit));
    expect(plan, 1, QS_SHAPE((gint64)(limit - start)), NUMBERS(start, start + 1, start + 2));
  }
}

/* The Conv's result is channels-last, and a later phase reads it so. */
static void
test_layout_carries_over(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(1, 1, 1, 3));
  qs_test_input(graph, "repeats", QS_DTYPE_S64, QS_SHAPE(4));
  qs_test_constant(graph, "w", QS_DTYPE_F32, QS_SHAPE(2, 1, 1, 1), NUMBERS(1, 10));
  qs_test_node(graph, "Conv", "x w", "image");
  qs_test_node(graph, "Tile", "image repeats", "y");
  g_autoptr(QsPlan) plan = new_plan(graph, "y image");

  g_assert_true(run(plan, qs_test_tensor(QS_DTYPE_F32, QS_SHAPE(1, 1, 1, 3), NUMBERS(1, 2, 3)),
                    qs_tensor_new_ints((gint64[]){1, 1, 2, 1}, 4), NULL, NULL));
  expect(plan, 0, QS_SHAPE(1, 2, 2, 3), NUMBERS(1, 2, 3, 1, 2, 3, 10, 20, 30, 10, 20, 30));
  expect(plan, 1, QS_SHAPE(1, 2, 1, 3), NUMBERS(1, 2, 3, 10, 20, 30));
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/phases/fed-shape", test_fed_shape);
  g_test_add_func("/phases/hooks", test_hooks);
  g_test_add_func("/phases/chain", test_chain);
  g_test_add_func("/phases/layout", test_layout_carries_over);
  return g_test_run();
}
