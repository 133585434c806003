#include "tests/runtime/fixture.h"

#include "core/runtime/plan-private.h"

#include <math.h>

static QsTensor *
new_random(QsDtype dtype, QsShape shape)
{
  if (dtype == QS_DTYPE_BOOL)
    return qs_test_random_tensor(dtype, shape, 0, 1);
  if (qs_dtype_is_float(dtype))
    return qs_test_random_tensor(dtype, shape, -1, 1);
  return qs_test_random_tensor(dtype, shape, MAX(qs_dtype_min(dtype), -9999),
                               MIN(qs_dtype_max(dtype), 9999));
}

QsValue *
add_random(QsGraph *graph, const char *name, QsDtype dtype, QsShape shape)
{
  return qs_graph_add_constant(graph, name, "", new_random(dtype, shape));
}

void
add_encoding(QsGraph *graph, const char *name, QsDtype dtype, double scale, int zero_point)
{
  qs_graph_add_constant(graph, name, "_s", qs_tensor_new_scalar(QS_DTYPE_F32, scale));
  qs_graph_add_constant(graph, name, "_z", qs_tensor_new_scalar(dtype, zero_point));
}

static GPtrArray *
new_tensor_list(void)
{
  return g_ptr_array_new_with_free_func((GDestroyNotify)qs_tensor_unref);
}

GPtrArray *
random_feeds(const QsGraph *graph)
{
  g_autoptr(GPtrArray) values = qs_graph_list_feeds(graph);
  GPtrArray *feeds = new_tensor_list();

  for (guint i = 0; i < values->len; i++) {
    const QsValue *value = g_ptr_array_index(values, i);
    g_ptr_array_add(feeds, new_random(value->type.dtype, value->type.shape));
  }
  return feeds;
}

void
assert_tensors_close(const QsTensor *found, const QsTensor *expected, double tolerance)
{
  g_assert_cmpint(found->dtype, ==, expected->dtype);
  g_assert_true(qs_shape_equal(&found->shape, &expected->shape));
  for (gsize i = 0; i < found->count; i++) {
    double a = qs_tensor_get(found, i), b = qs_tensor_get(expected, i);
    double allowed = qs_dtype_is_float(found->dtype) ? tolerance * MAX(fabs(b), 1) : tolerance;
    if (a != b && !(isfinite(b) && fabs(a - b) <= allowed))
      g_error("Element %" G_GSIZE_FORMAT " is %.9g, not %.9g", i, a, b);
  }
}

/* The first run, on other numbers, leaves its traces in the plan's memory. */
static GPtrArray *
run_with(const QsGraph *graph, const GPtrArray *feeds, const QsKernels *kernels, guint n_threads)
{
  g_autoptr(GError) error = NULL;
  g_autoptr(QsPlan) plan = qs_plan_new_with_kernels(graph, kernels, n_threads, NULL, &error);
  g_autoptr(GPtrArray) other_feeds = random_feeds(graph);
  GPtrArray *outputs = new_tensor_list();

  g_assert_no_error(error);
  qs_plan_run(plan, other_feeds, NULL, NULL, &error);
  g_assert_no_error(error);
  qs_plan_run(plan, feeds, NULL, NULL, &error);
  g_assert_no_error(error);
  for (guint i = 0; i < graph->outputs->len; i++)
    g_ptr_array_add(outputs, qs_plan_dup_output(plan, i, NULL));
  return outputs;
}

GPtrArray *
run_everywhere(const QsGraph *graph, const GPtrArray *feeds)
{
  GPtrArray *reference = run_with(graph, feeds, qs_kernels_available(0), 1);

  for (gsize set = 0; qs_kernels_available(set); set++) {
    g_autoptr(GPtrArray) alone = run_with(graph, feeds, qs_kernels_available(set), 1);
    g_autoptr(GPtrArray) shared = run_with(graph, feeds, qs_kernels_available(set), 2);
    for (guint i = 0; i < reference->len; i++) {
      const QsTensor *tensor = g_ptr_array_index(alone, i);
      const QsValue *value = g_ptr_array_index(graph->outputs, i);
      /* What is quantized from a float result may flip a rounding. */
      double tolerance = tensor->dtype == QS_DTYPE_F16 ? 2e-3
                         : tensor->dtype == QS_DTYPE_F32
                             ? 1e-4
                             : qs_node_is(value->producer, "QuantizeLinear");
      g_assert_true(qs_tensor_equal(tensor, g_ptr_array_index(shared, i)));
      assert_tensors_close(tensor, g_ptr_array_index(reference, i), tolerance);
    }
  }
  return reference;
}

GPtrArray *
finish_and_run(QsGraph *graph, const char *outputs)
{
  qs_test_finish(graph, outputs);

  g_autoptr(GPtrArray) feeds = random_feeds(graph);
  return run_everywhere(graph, feeds);
}

void
assert_output(QsGraph *graph, double tolerance, const double *expected, gsize count)
{
  g_autoptr(GPtrArray) outputs = finish_and_run(graph, "y");
  const QsTensor *y = g_ptr_array_index(outputs, 0);

  g_assert_cmpuint(y->count, ==, count);
  g_autoptr(QsTensor) wanted = qs_test_tensor(y->dtype, y->shape, expected);
  assert_tensors_close(y, wanted, tolerance);
}

void
assert_matches_expected(QsGraph *graph, double tolerance)
{
  g_autoptr(GPtrArray) outputs = finish_and_run(graph, "y expected");
  const QsTensor *expected = g_ptr_array_index(outputs, 1);
  gboolean varies = FALSE;

  assert_tensors_close(g_ptr_array_index(outputs, 0), expected, tolerance);
  for (gsize i = 1; i < expected->count; i++)
    varies |= fabs(qs_tensor_get(expected, i) - qs_tensor_get(expected, 0)) > 2 * tolerance;
  g_assert_true(varies);
}

void
assert_fails(QsGraph *graph, QsError code, const char *pattern)
{
  g_autoptr(GError) error = NULL;

  qs_test_finish(graph, "y");
  g_autoptr(QsPlan) plan = qs_plan_new(graph, 1, NULL, &error);
  if (plan) {
    g_autoptr(GPtrArray) feeds = random_feeds(graph);
    g_assert_false(qs_plan_run(plan, feeds, NULL, NULL, &error));
  }
  g_assert_error(error, QS_ERROR, (int)code);
  if (!g_pattern_match_simple(pattern, error->message))
    g_error("Unexpected message: %s", error->message);
}
