/* Plans share the packed form of a weight tensor, but only where it is the same. */
#include "tests/support/builder.h"

#include "core/runtime/plan.h"
#include "core/targets/saturation.h"

static const gint8 weights[] = {127, 2, 100, -3};

static gboolean
count_load(const QsTensor *tensor, void *data, gpointer n_loads, GError **error)
{
  ++*(guint *)n_loads;
  memcpy(data, weights, sizeof weights);
  return TRUE;
}

/* Multiplies (255, 255) by @w in a plan of its own. @attribute: (nullable): is set to 1 */
static void
assert_product(QsTensor *w, const char *attribute, double first, double second)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);
  g_autoptr(GPtrArray) feeds = g_ptr_array_new_with_free_func((GDestroyNotify)qs_tensor_unref);
  g_autoptr(GError) error = NULL;

  qs_test_input(graph, "x", QS_DTYPE_U8, QS_SHAPE(1, 2));
  qs_test_scalar(graph, "one", QS_DTYPE_F32, 1);
  qs_graph_add_constant(graph, "w", "", qs_tensor_ref(w));
  QsNode *node = qs_test_node(graph, "com.microsoft.QGemm", "x one - w one", "y");
  if (attribute)
    qs_node_set_attr(node, qs_attr_new_int(attribute, 1));
  qs_test_finish(graph, "y");

  g_autoptr(QsPlan) plan = qs_plan_new(graph, 1, NULL, &error);
  g_assert_no_error(error);
  g_ptr_array_add(feeds, qs_test_tensor(QS_DTYPE_U8, QS_SHAPE(1, 2), (double[]){255, 255}));
  g_assert_true(qs_plan_run(plan, feeds, NULL, NULL, NULL));

  g_autoptr(QsTensor) y = qs_plan_dup_output(plan, 0, NULL);
  g_assert_cmpfloat(qs_tensor_get(y, 0), ==, first);
  g_assert_cmpfloat(qs_tensor_get(y, 1), ==, second);
}

static void
test_each_form_is_packed_once(void)
{
  guint n_loads = 0, n_first_loads = 0;
  g_autoptr(QsTensor) w =
      qs_tensor_new_lazy(QS_DTYPE_S8, &QS_SHAPE(2, 2), count_load, &n_loads, NULL, NULL);

  for (guint round = 0; round < 2; round++) {
    n_first_loads = n_loads;
    assert_product(w, NULL, 255 * 227, -255);
    assert_product(w, "transB", 255 * 129, 255 * 97);
    assert_product(w, QS_ATTR_SATURATES, G_MAXINT16, -255);
  }
  g_assert_cmpuint(n_first_loads, ==, 3);
  g_assert_cmpuint(n_loads, ==, 3);
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/packing/once", test_each_form_is_packed_once);
  return g_test_run();
}
