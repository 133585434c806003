#include "tests/support/builder.h"

#include "core/config/config.h"
#include "core/graph/infer.h"

static void
assert_type(const QsGraph *graph, const char *name, const char *expected)
{
  g_autofree char *text = qs_type_to_string(&qs_graph_find_value(graph, name)->type);

  g_assert_cmpstr(text, ==, expected);
}

static void
assert_one_problem(QsGraph *graph, QsProblemKind kind)
{
  g_autoptr(GPtrArray) problems = qs_graph_infer(graph);

  g_assert_cmpuint(problems->len, ==, 1);
  g_assert_cmpint(((QsProblem *)g_ptr_array_index(problems, 0))->kind, ==, kind);
}

static void
test_sorts_and_names(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(2));
  QsNode *second = qs_test_node(graph, "Neg", "a", "b");
  QsNode *first = qs_test_node(graph, "Relu", "x", "a");
  QsNode *repeat = qs_test_node(graph, "Abs", "b", "-");
  qs_node_set_output(repeat, 0, qs_graph_add_value(graph, "b"));
  qs_test_finish(graph, "b");

  g_assert_true(g_ptr_array_index(graph->order, 0) == first);
  g_assert_true(qs_graph_find_node(graph, "b") == second);
  g_assert_cmpstr(repeat->id, ==, "b#2");
}

static void
test_copy_keeps_handles_and_is_separate(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(2));
  qs_test_node(graph, "Relu", "x", "a");
  const QsNode *neg = qs_test_node(graph, "Neg", "a", "y");
  qs_test_finish(graph, "y");

  g_autoptr(QsGraph) copy = qs_graph_copy(graph);
  qs_node_set_input(qs_graph_node(copy, neg->handle), 0, qs_graph_find_value(copy, "x"));
  qs_value_release(qs_graph_find_value(copy, "a"));
  g_assert_cmpuint(qs_test_count_ops(copy, "Relu"), ==, 0);
  g_assert_cmpuint(qs_test_count_ops(graph, "Relu"), ==, 1);
  g_assert_cmpstr(qs_node_input(neg, 0)->name, ==, "a");
}

/* The way exporters write x.view(x.size(0), -1, 4, 8).transpose(1, 2). */
static void
test_follows_symbolic_shape_arithmetic(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);

  qs_test_input(graph, "x", QS_DTYPE_F32,
                QS_SHAPE(qs_dim_from_symbol("batch"), qs_dim_from_symbol("time"), 32));
  qs_test_scalar(graph, "zero", QS_DTYPE_S64, 0);
  qs_test_constant(graph, "axes", QS_DTYPE_S64, QS_SHAPE(1), (double[]){0});
  qs_test_constant(graph, "rest", QS_DTYPE_S64, QS_SHAPE(3), (double[]){-1, 4, 8});
  qs_test_node(graph, "Shape", "x", "shape");
  qs_test_node(graph, "Gather", "shape zero", "size");
  qs_test_node(graph, "Unsqueeze", "size axes", "sizes");
  qs_node_set_attr(qs_test_node(graph, "Concat", "sizes rest", "target"),
                   qs_attr_new_int("axis", 0));
  qs_test_node(graph, "Reshape", "x target", "heads");
  qs_node_set_attr(qs_test_node(graph, "Transpose", "heads", "q"),
                   qs_attr_new_ints("perm", (gint64[]){0, 2, 1, 3}, 4));
  qs_node_set_attr(qs_test_node(graph, "Transpose", "heads", "k"),
                   qs_attr_new_ints("perm", (gint64[]){0, 2, 3, 1}, 4));
  qs_test_node(graph, "MatMul", "q k", "scores");
  qs_test_finish(graph, "scores");

  assert_type(graph, "heads", "f32 batch×time×4×8");
  assert_type(graph, "scores", "f32 batch×4×time×time");
}

static void
test_windows(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(1, 3, 224, 7));
  qs_test_constant(graph, "w", QS_DTYPE_F32, QS_SHAPE(8, 3, 7, 3), NULL);
  QsNode *conv = qs_test_node(graph, "Conv", "x w", "conv");
  qs_node_set_attr(conv, qs_attr_new_ints("strides", (gint64[]){2, 1}, 2));
  qs_node_set_attr(conv, qs_attr_new_ints("pads", (gint64[]){3, 0, 3, 0}, 4));
  QsNode *pool = qs_test_node(graph, "MaxPool", "conv", "pool");
  qs_node_set_attr(pool, qs_attr_new_ints("kernel_shape", (gint64[]){3, 2}, 2));
  qs_node_set_attr(pool, qs_attr_new_ints("strides", (gint64[]){2, 2}, 2));
  qs_node_set_attr(pool, qs_attr_new_int("ceil_mode", 1));
  qs_test_q(graph, "pool", "y", QS_DTYPE_S8, 0.1, 0);
  qs_test_finish(graph, "y");

  assert_type(graph, "conv", "f32 1×8×112×5");
  assert_type(graph, "y", "s8 1×8×56×3");
}

static void
test_a_declared_zero_is_no_size(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(QS_DIM_UNKNOWN, QS_DIM_UNKNOWN));
  qs_node_output(qs_test_node(graph, "Relu", "x", "y"), 0)->declared.shape = QS_SHAPE(0, 5);
  qs_test_finish(graph, "y");
  assert_type(graph, "y", "f32 ?×5");
}

static void
test_an_omitted_zero_point_keeps_the_input_type(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);

  qs_test_input(graph, "x", QS_DTYPE_S8, QS_SHAPE(2));
  qs_test_scalar(graph, "s", QS_DTYPE_F32, 1);
  qs_test_node(graph, "com.microsoft.QLinearAdd", "x s - x s - s", "y");
  qs_test_finish(graph, "y");
  assert_type(graph, "y", "s8 2");
}

static void
test_problems(void)
{
  static const struct {
    const char *op;
    const char *inputs;
    QsProblemKind kind;
  } cases[] = {
      {"Add", "x half", QS_PROBLEM_INPUT_DTYPES}, {"Add", "x longer", QS_PROBLEM_INVALID},
      {"MatMul", "x x", QS_PROBLEM_INVALID},      {"Add", "x", QS_PROBLEM_INVALID},
      {"Relu", "nothing", QS_PROBLEM_INVALID},    {"Add", "x y", QS_PROBLEM_CYCLE},
  };

  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(QsGraph) graph = qs_test_graph_new(17);
    qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(2, 3));
    qs_test_input(graph, "half", QS_DTYPE_F16, QS_SHAPE(2, 3));
    qs_test_input(graph, "longer", QS_DTYPE_F32, QS_SHAPE(4));
    qs_test_node(graph, cases[i].op, cases[i].inputs, "y");
    qs_test_finish(graph, "y");
    assert_one_problem(graph, cases[i].kind);
  }
}

static QsGraph *
make_named_graph(void)
{
  QsGraph *graph = qs_test_graph_new(17);

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(2));
  qs_test_node(graph, "Relu", "x", "/a/relu");
  qs_test_node(graph, "Softmax", "/a/relu", "/a/softmax");
  qs_test_node(graph, "Softmax", "/a/softmax", "/b/softmax");
  qs_test_node(graph, "Shape", "/b/softmax", "shape");
  qs_test_finish(graph, "shape");
  return graph;
}

static void
test_config_precedence(void)
{
  g_autoptr(QsGraph) graph = make_named_graph();
  g_autoptr(QsConfig) config = qs_config_new();

  config->default_precision = QS_PRECISION_INT8;
  g_assert_cmpint(qs_config_resolve(config, qs_graph_node(graph, 0), NULL), ==, QS_PRECISION_INT8);
  qs_config_add_rule(config, (const char *[]){"Softmax", NULL}, NULL, QS_PRECISION_FP32);
  qs_config_add_rule(config, NULL, "/a/*", QS_PRECISION_FP16);
  qs_config_set_node(config, "/a/relu", QS_PRECISION_KEEP);
  g_assert_cmpint(qs_config_resolve(config, qs_graph_node(graph, 0), NULL), ==, QS_PRECISION_KEEP);
  g_assert_cmpint(qs_config_resolve(config, qs_graph_node(graph, 1), NULL), ==, QS_PRECISION_FP16);
  g_assert_cmpint(qs_config_resolve(config, qs_graph_node(graph, 2), NULL), ==, QS_PRECISION_FP32);
}

static void
test_choosing_and_taking_back(void)
{
  g_autoptr(QsGraph) graph = make_named_graph();
  g_autoptr(QsConfig) config = qs_config_new();
  g_autoptr(QsConfig) before = qs_config_copy(config);
  g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(QsHandle));

  g_array_append_vals(nodes, (QsHandle[]){0, 3}, 2);
  g_assert_cmpuint(qs_config_choose(config, graph, nodes, QS_PRECISION_FP16), ==, 1);
  g_assert_false(qs_config_equal(config, before));
  qs_config_choose(config, graph, nodes, QS_PRECISION_KEEP);
  g_assert_true(qs_config_equal(config, before));
}

static void
test_config_errors(void)
{
  g_autoptr(QsGraph) graph = make_named_graph();
  g_autoptr(QsConfig) config = qs_config_new();
  g_autoptr(GError) error = NULL;

  config->path = g_strdup("p.yaml");
  qs_config_set_node(config, "/a/rleu", QS_PRECISION_FP16)->line = 4;
  g_assert_false(qs_config_check(config, graph, &error));
  g_assert_true(g_pattern_match_simple("“p.yaml”, line 4: *“/a/rleu”*“/a/relu”?", error->message));
  g_clear_error(&error);

  qs_config_unset_node(config, "/a/rleu");
  qs_config_set_node(config, "shape", QS_PRECISION_INT8);
  g_assert_false(qs_config_check(config, graph, &error));
  g_assert_error(error, QS_ERROR, QS_ERROR_CONFIG);
}

static void
assert_uses_match_reads(const QsGraph *graph)
{
  guint n_uses = 0, n_reads = 0;

  for (guint i = 0; i < graph->values->len; i++) {
    const QsValue *value = qs_graph_value(graph, i);
    gboolean is_captured = FALSE;
    for (guint j = 0; j < value->uses->len; j++, n_uses++) {
      QsUse use = qs_value_use(value, j);
      is_captured |= use.slot == QS_SLOT_CAPTURED;
      g_assert_true(value == (use.slot == QS_SLOT_CAPTURED ? use.node->captures->pdata[0]
                                                           : qs_node_input(use.node, use.slot)));
    }
    g_assert_cmpint(qs_value_escapes(value), ==, is_captured);
  }
  for (guint i = 0; i < graph->nodes->len; i++)
    for (guint j = 0; j < qs_node_n_reads(qs_graph_node(graph, i)); j++)
      n_reads += qs_node_read(qs_graph_node(graph, i), j) != NULL;
  g_assert_cmpuint(n_uses, ==, n_reads);
}

/* Few values and many nodes, so that the lists of uses grow long. */
static void
test_uses_follow_edits(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);
  QsValue *values[] = {qs_graph_add_value(graph, "a"), qs_graph_add_value(graph, "b"),
                       qs_graph_add_value(graph, "c")};

  for (guint i = 0; i < 200; i++)
    qs_graph_add_node(graph, QS_DOMAIN_ONNX, "Sum", NULL);
  for (guint i = 0; i < 4000; i++) {
    QsNode *node = qs_graph_node(graph, g_test_rand_int_range(0, (int)graph->nodes->len));
    QsValue *value = values[g_test_rand_int_range(0, G_N_ELEMENTS(values))];

    if (i % 500 == 499)
      qs_value_replace_uses(value, values[0]);
    else if (i % 10 == 0)
      qs_node_remove(node);
    else if (i % 50 == 1 && node->captures->len == 0)
      qs_node_add_capture(node, value);
    else
      qs_node_set_input(node, g_test_rand_int_range(0, 8), value);
    assert_uses_match_reads(graph);
  }
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/graph/sorts-and-names", test_sorts_and_names);
  g_test_add_func("/graph/copy", test_copy_keeps_handles_and_is_separate);
  g_test_add_func("/graph/uses", test_uses_follow_edits);
  g_test_add_func("/infer/symbolic", test_follows_symbolic_shape_arithmetic);
  g_test_add_func("/infer/windows", test_windows);
  g_test_add_func("/infer/declared-zero", test_a_declared_zero_is_no_size);
  g_test_add_func("/infer/omitted-zero-point", test_an_omitted_zero_point_keeps_the_input_type);
  g_test_add_func("/infer/problems", test_problems);
  g_test_add_func("/config/precedence", test_config_precedence);
  g_test_add_func("/config/choosing", test_choosing_and_taking_back);
  g_test_add_func("/config/errors", test_config_errors);
  return g_test_run();
}
