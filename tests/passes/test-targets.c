/* The quantizer follows a target's row, also that of a target which it has never seen. */
#include "core/passes/query.h"
#include "core/quantize/apply.h"
#include "tests/support/builder.h"

/* In the order in which the nodes are made. */
enum {
  MATMUL,
  ADD,
  SOFTMAX,
};

/* Without a calibration, every activation counts as lying between 0 and 1.
 * Returns: (transfer full) */
static QsConfigured *
quantize_for(const QsTarget *target)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);
  g_autoptr(QsConfig) config = qs_config_new();
  g_autoptr(GError) error = NULL;

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(1, 2));
  qs_test_input(graph, "scores", QS_DTYPE_F32, QS_SHAPE(1, 2));
  qs_test_constant(graph, "w", QS_DTYPE_F32, QS_SHAPE(2, 2), (double[]){1, -2, 3, 4});
  qs_test_constant(graph, "b", QS_DTYPE_F32, QS_SHAPE(2), (double[]){1, 2});
  qs_test_node(graph, "MatMul", "x w", "product");
  qs_test_node(graph, "Add", "product b", "y");
  qs_test_node(graph, "Softmax", "scores", "shares");
  qs_test_finish(graph, "y shares");
  config->parsed_target = (QsTargetChoice){target};
  config->default_precision = QS_PRECISION_INT8;
  qs_config_add_rule(config, (const char *const[]){"Softmax", NULL}, NULL, QS_PRECISION_INT8);

  QsConfigured *configured = qs_apply_config(graph, config, &(QsApplyOptions){0}, NULL, &error);
  g_assert_no_error(error);
  return configured;
}

static void
assert_encodes(const QsNode *conversion, QsDtype dtype, float scale, int zero_point)
{
  QsEncoding encoding;

  g_assert_true(qs_node_get_encoding(conversion, &encoding));
  g_assert_cmpint(qs_node_quantized_dtype(conversion), ==, dtype);
  g_assert_cmpfloat_with_epsilon(encoding.scale, scale, 1e-9);
  g_assert_cmpint(encoding.zero_point, ==, zero_point);
}

static const QsNode *
dq_before(const QsConfigured *configured, QsHandle node, guint slot)
{
  return qs_value_dq(qs_node_input(qs_graph_node(configured->graph, node), slot));
}

static const QsNode *
q_behind(const QsConfigured *configured, QsHandle node)
{
  return qs_only_q(qs_node_output(qs_graph_node(configured->graph, node), 0));
}

static void
test_symmetric(void)
{
  static const QsInt8Style style = {.activations = QS_DTYPE_S8, .is_symmetric = TRUE};
  g_autoptr(QsConfigured) configured = quantize_for(&(QsTarget){"new", .int8 = &style});

  assert_encodes(dq_before(configured, MATMUL, 0), QS_DTYPE_S8, 1 / 127.f, 0);
  assert_encodes(q_behind(configured, MATMUL), QS_DTYPE_S8, 1 / 127.f, 0);
  assert_encodes(q_behind(configured, SOFTMAX), QS_DTYPE_S8, 1 / 127.f, 0);
  g_assert_null(dq_before(configured, ADD, 1));
}

static void
test_signed_with_joined_bias(void)
{
  static const QsInt8Style style = {.activations = QS_DTYPE_S8,
                                    .needs_whole_softmax_scale = TRUE,
                                    .joins_bias = TRUE,
                                    .products_give_floats = TRUE};
  g_autoptr(QsConfigured) configured = quantize_for(&(QsTarget){"new", .int8 = &style});

  assert_encodes(dq_before(configured, MATMUL, 0), QS_DTYPE_S8, 1 / 255.f, -128);
  assert_encodes(q_behind(configured, SOFTMAX), QS_DTYPE_S8, 1 / 256.f, -128);
  g_assert_cmpint(qs_node_quantized_dtype(dq_before(configured, ADD, 1)), ==, QS_DTYPE_S32);
  g_assert_null(q_behind(configured, MATMUL));
  g_assert_null(q_behind(configured, ADD));
}

static const char *
refuse_softmax(const QsNode *node, QsPrecision precision)
{
  return qs_node_is(node, "Softmax") ? "It has no kernel." : NULL;
}

static void
test_obstacle(void)
{
  static const QsInt8Style style = {.activations = QS_DTYPE_U8};
  g_autoptr(QsConfigured) configured =
      quantize_for(&(QsTarget){"new", .find_obstacle = refuse_softmax, .int8 = &style});

  g_assert_cmpint(configured->precisions[MATMUL], ==, QS_PRECISION_INT8);
  g_assert_cmpint(configured->precisions[SOFTMAX], ==, QS_PRECISION_FP32);
  g_assert_cmpuint(configured->findings->len, ==, 1);
  g_assert_true(g_str_has_suffix(((QsFinding *)configured->findings->pdata[0])->message,
                                 "It has no kernel."));
}

static void
test_every_row(void)
{
  for (const QsTarget *const *target = qs_target_list(); *target; target++) {
    g_autoptr(QsConfigured) configured = quantize_for(*target);

    g_assert_cmpint(qs_node_quantized_dtype(dq_before(configured, MATMUL, 0)), ==,
                    (*target)->int8->activations);
  }
}

static void
test_unknown_names_its_file(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);
  g_autoptr(QsConfig) config = qs_config_new();
  g_autoptr(GError) error = NULL;

  config->path = g_strdup("mine.yaml");
  qs_config_set_target(config, "abacus");
  g_assert_null(qs_apply_config(graph, config, &(QsApplyOptions){0}, NULL, &error));
  g_assert_nonnull(strstr(error->message, "mine.yaml"));
  g_assert_nonnull(strstr(error->message, "abacus"));
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/targets/symmetric", test_symmetric);
  g_test_add_func("/targets/signed-with-joined-bias", test_signed_with_joined_bias);
  g_test_add_func("/targets/obstacle", test_obstacle);
  g_test_add_func("/targets/every-row", test_every_row);
  g_test_add_func("/targets/unknown-names-its-file", test_unknown_names_its_file);
  return g_test_run();
}
