/* A config is carried over to a model that has changed. */
#include "core/quantize/apply.h"
#include "core/quantize/fit.h"
#include "tests/support/builder.h"

static void
test_only_misfits_are_dropped(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);
  g_autoptr(QsConfig) expected = qs_config_new();
  g_autoptr(GError) error = NULL;

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(1, 3));
  qs_test_node(graph, "Relu", "x", "a");
  qs_test_node(graph, "Tanh", "a", "b");
  qs_test_node(graph, "Shape", "b", "size");
  qs_test_finish(graph, "b size");
  qs_config_add_rule(expected, NULL, "b*", QS_PRECISION_FP32);
  qs_config_set_node(expected, "a", QS_PRECISION_FP16);
  qs_config_add_repair(expected, "uint8", "a");

  g_autoptr(QsConfig) config = qs_config_copy(expected);
  qs_config_add_rule(config, (const char *const[]){"Conv", NULL}, NULL, QS_PRECISION_FP16);
  qs_config_set_node(config, "gone", QS_PRECISION_FP16)->options.per_channel = QS_SWITCH_OFF;
  qs_config_set_node(config, "size", QS_PRECISION_FP16);
  qs_config_set_node(config, "b", QS_PRECISION_DYNAMIC);
  qs_config_add_repair(config, "uint8", "gone");

  QsMisfits misfits = qs_fit_config(graph, config, NULL, NULL);
  g_assert_cmpuint(misfits.n_gone, ==, 1);
  g_assert_cmpuint(misfits.n_others, ==, 4);
  g_assert_true(qs_config_equal(config, expected));

  g_autoptr(QsConfigured) configured =
      qs_apply_config(graph, config, &(QsApplyOptions){0}, NULL, &error);
  g_assert_no_error(error);
  g_assert_true(configured->differs);
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/fit/only-misfits-are-dropped", test_only_misfits_are_dropped);
  return g_test_run();
}
