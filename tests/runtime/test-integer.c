/* Integer operators: by hand, and against DQ -> float operator -> Q. */
#include "tests/runtime/fixture.h"

static void
test_qgemm_does_not_saturate(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);

  qs_test_constant(graph, "a", QS_DTYPE_U8, QS_SHAPE(1, 3), NUMBERS(210, 198, 234));
  qs_test_constant(graph, "b", QS_DTYPE_S8, QS_SHAPE(3, 1), NUMBERS(-81, -80, 127));
  qs_test_scalar(graph, "s", QS_DTYPE_F32, 0.01);
  qs_test_node(graph, "com.microsoft.QGemm", "a s - b s", "y");
  ASSERT_OUTPUT(graph, 1e-7, -0.3132);
}

static void
test_matmul_integer_does_not_saturate(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);

  qs_test_constant(graph, "a", QS_DTYPE_U8, QS_SHAPE(1, 2), NUMBERS(250, 243));
  qs_test_constant(graph, "b", QS_DTYPE_S8, QS_SHAPE(2, 1), NUMBERS(127, 35));
  qs_test_scalar(graph, "z", QS_DTYPE_U8, 121);
  qs_test_node(graph, "MatMulInteger", "a b z", "y");
  ASSERT_OUTPUT(graph, 0, 20653);
}

static void
test_add_rounds_before_the_zero_point(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);

  qs_test_constant(graph, "a", QS_DTYPE_U8, QS_SHAPE(4), NUMBERS(1, 3, 5, 7));
  qs_test_constant(graph, "b", QS_DTYPE_U8, QS_SHAPE(4), NUMBERS(0, 0, 0, 0));
  add_encoding(graph, "x", QS_DTYPE_U8, 1, 0);
  add_encoding(graph, "y", QS_DTYPE_U8, 2, 1);
  qs_test_node(graph, "com.microsoft.QLinearAdd", "a x_s x_z b x_s x_z y_s y_z", "y");
  ASSERT_OUTPUT(graph, 0, 1, 3, 3, 5);
}

/* x = [1, -1], w = 1 and the bias is 10, all in real units. */
static void
test_conv_clamps_in_real_units(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);

  qs_test_constant(graph, "x", QS_DTYPE_S8, QS_SHAPE(1, 1, 3), NUMBERS(4, -4, -48));
  qs_test_constant(graph, "w", QS_DTYPE_S8, QS_SHAPE(1, 1, 1), NUMBERS(2));
  qs_test_constant(graph, "b", QS_DTYPE_F32, QS_SHAPE(1), NUMBERS(10));
  qs_test_scalar(graph, "w_s", QS_DTYPE_F32, 0.5);
  add_encoding(graph, "x", QS_DTYPE_S8, 0.25, 0);
  add_encoding(graph, "y", QS_DTYPE_U8, 0.25, 128);
  QsNode *conv = qs_test_node(graph, "QLinearConv", "x x_s x_z w w_s - y_s y_z b", "y");
  qs_node_set_attr(conv, qs_attr_new_float("clamp_min", 0));
  qs_node_set_attr(conv, qs_attr_new_float("clamp_max", 10));
  ASSERT_OUTPUT(graph, 0, 128 + 40, 128 + 36, 128);
}

/* The graphs below have the inputs "a" and "b", with "a_real" and "b_real" behind their DQs. Bits
 * 0 to 2 of a @mix make a, b and y signed; bit 3 makes b an input in place of a constant. */
enum {
  N_MIXES = 16
};

static QsDtype
mixed_type(guint mix, guint bit)
{
  return mix >> bit & 1 ? QS_DTYPE_S8 : QS_DTYPE_U8;
}

static int
near_middle(QsDtype dtype)
{
  return (int)qs_dtype_min(dtype) + g_test_rand_int_range(108, 148);
}

/* @axis: of b's scales, or -1 for one. */
static QsGraph *
start_mix(guint mix, QsShape a, QsShape b, int axis, double y_scale)
{
  QsGraph *graph = qs_test_graph_new(17);
  QsDtype b_type = mixed_type(mix, 1);
  QsShape per_axis = axis < 0 ? QS_SHAPE_SCALAR : QS_SHAPE(b.dims[axis]);
  double low = (double)qs_dtype_min(b_type);

  qs_test_input(graph, "a", mixed_type(mix, 0), a);
  add_encoding(graph, "a", mixed_type(mix, 0), 0.021, near_middle(mixed_type(mix, 0)));
  qs_test_node(graph, "DequantizeLinear", "a a_s a_z", "a_real");
  (mix & 8 ? qs_test_input : add_random)(graph, "b", b_type, b);
  qs_graph_add_constant(graph, "b_s", "",
                        qs_test_random_tensor(QS_DTYPE_F32, per_axis, 0.01, 0.02));
  qs_graph_add_constant(graph, "b_z", "",
                        qs_test_random_tensor(b_type, per_axis, low + 108, low + 148));
  qs_node_set_attr(qs_test_node(graph, "DequantizeLinear", "b b_s b_z", "b_real"),
                   qs_attr_new_int("axis", MAX(axis, 0)));
  add_encoding(graph, "y", mixed_type(mix, 2), y_scale, near_middle(mixed_type(mix, 2)));
  return graph;
}

static void
finish_mix(QsGraph *graph)
{
  qs_test_node(graph, "QuantizeLinear", "real y_s y_z", "expected");
  assert_matches_expected(graph, 1);
}

static void
copy_attributes(const QsNode *from, QsNode *to)
{
  for (guint i = 0; i < from->attrs->len; i++)
    qs_node_set_attr(to, qs_attr_ref(g_ptr_array_index(from->attrs, i)));
}

/* An int32 bias "c" at the scale of the products, and "c_real". */
static void
add_bias(QsGraph *graph, gint64 length)
{
  add_random(graph, "c", QS_DTYPE_S32, QS_SHAPE(length));
  qs_test_node(graph, "Mul", "a_s b_s", "c_s");
  qs_node_set_attr(qs_test_node(graph, "DequantizeLinear", "c c_s", "c_real"),
                   qs_attr_new_int("axis", 0));
}

static void
test_conv(void)
{
  static const struct {
    gint64 channels, filters, groups, kernel, stride, dilation;
  } cases[] = {{3, 20, 1, 3, 2, 1},
               {6, 34, 2, 3, 1, 2},
               {19, 19, 19, 3, 1, 1},
               {17, 9, 1, 1, 1, 1},
               {9, 21, 1, 3, 1, 1}};

  for (guint i = 0; i < N_MIXES * G_N_ELEMENTS(cases); i++) {
    guint mix = i % N_MIXES, k = i / N_MIXES;
    QsShape w = QS_SHAPE(cases[k].filters, cases[k].channels / cases[k].groups, cases[k].kernel,
                         cases[k].kernel);
    g_autoptr(QsGraph) graph = start_mix(mix, QS_SHAPE(2, cases[k].channels, 7, 6), w, 0, 0.2);
    add_bias(graph, cases[k].filters);
    QsNode *conv = qs_test_node(graph, "Conv", "a_real b_real c_real", "real");
    qs_node_set_attr(conv, qs_attr_new_int("group", cases[k].groups));
    SET_INTS(conv, "pads", 1, 0, 2, 1);
    SET_INTS(conv, "strides", cases[k].stride, 1);
    SET_INTS(conv, "dilations", 1, cases[k].dilation);
    copy_attributes(conv, qs_test_node(graph, "QLinearConv",
                                       mix % 3 ? "a a_s a_z b b_s b_z y_s y_z c"
                                               : "a a_s a_z b b_s b_z y_s y_z c_real",
                                       "y"));
    finish_mix(graph);
  }
}

static void
test_matrix_products(void)
{
  for (guint mix = 0; mix < N_MIXES; mix++) {
    g_autoptr(QsGraph) batched = start_mix(mix, QS_SHAPE(2, 1, 7, 13), QS_SHAPE(3, 13, 18), 2, 0.2);
    qs_test_node(batched, "MatMul", "a_real b_real", "real");
    qs_test_node(batched, "QLinearMatMul", "a a_s a_z b b_s b_z y_s y_z", "y");
    finish_mix(batched);

    g_autoptr(QsGraph) transposed = start_mix(mix, QS_SHAPE(21, 5), QS_SHAPE(19, 21), 0, 0.2);
    add_bias(transposed, 19);
    QsNode *gemm = qs_test_node(transposed, "Gemm", "a_real b_real c_real", "real");
    qs_node_set_attr(gemm, qs_attr_new_int("transA", 1));
    qs_node_set_attr(gemm, qs_attr_new_int("transB", 1));
    copy_attributes(gemm, qs_test_node(transposed, "com.microsoft.QGemm",
                                       "a a_s a_z b b_s b_z c y_s y_z", "y"));
    finish_mix(transposed);
  }
}

static void
test_float_outputs(void)
{
  for (guint mix = 0; mix < N_MIXES; mix++) {
    g_autoptr(QsGraph) conv = start_mix(mix, QS_SHAPE(1, 5, 9), QS_SHAPE(11, 5, 2), 0, 1);
    add_bias(conv, 11);
    qs_test_node(conv, "Conv", "a_real b_real c_real", "real");
    qs_test_node(conv, "Relu", "real", "expected");
    qs_node_set_attr(qs_test_node(conv, "QLinearConv", "a a_s a_z b b_s b_z - - c", "y"),
                     qs_attr_new_float("clamp_min", 0));
    assert_matches_expected(conv, 2e-5);

    /* This scale and zero point change from run to run. */
    g_autoptr(QsGraph) dynamic = start_mix(mix, QS_SHAPE(1, 3, 4), QS_SHAPE(4, 17), 1, 1);
    add_random(dynamic, "bias", QS_DTYPE_F32, QS_SHAPE(17));
    qs_test_node(dynamic, "DynamicQuantizeLinear", "a_real", "q q_s q_z");
    qs_test_node(dynamic, "DequantizeLinear", "q q_s q_z", "q_real");
    qs_test_node(dynamic, "MatMul", "q_real b_real", "real");
    qs_test_node(dynamic, "Add", "real bias", "expected");
    qs_test_node(dynamic, "com.microsoft.MatMulIntegerToFloat", "q b q_s b_s q_z b_z bias", "y");
    assert_matches_expected(dynamic, 2e-5);
  }
}

typedef struct {
  const char *op, *real_inputs, *inputs;
  double y_scale;
} Pair;

#define ONE_INPUT "a_real", "a a_s a_z y_s y_z"
#define TWO_INPUTS "a_real b_real", "a a_s a_z b b_s b_z y_s y_z"

static const Pair pairs[] = {
    {"Add", TWO_INPUTS, 0.03},
    {"Mul", TWO_INPUTS, 0.03},
    {"Sigmoid", ONE_INPUT, 0.01},
    {"LeakyRelu", ONE_INPUT, 0.01},
    {"Softmax", ONE_INPUT, 0.0031},
    {"AveragePool", ONE_INPUT, 0.01},
    {"GlobalAveragePool", ONE_INPUT, 0.005},
    {"Concat", "a_real b_real", "y_s y_z a a_s a_z b b_s b_z", 0.017},
    {"Where", "mask a_real b_real", "mask a a_s a_z b b_s b_z y_s y_z", 0.017},
};

static void
test_pair(gconstpointer data)
{
  const Pair *pair = data;
  g_autofree char *integer_op = g_strconcat("com.microsoft.QLinear", pair->op, NULL);

  for (guint mix = 0; mix < N_MIXES; mix++) {
    g_autoptr(QsGraph) graph =
        start_mix(mix, QS_SHAPE(2, 19, 5, 7), QS_SHAPE(2, 1, 5, 7), -1, pair->y_scale);
    add_random(graph, "mask", QS_DTYPE_BOOL, QS_SHAPE(19, 1, 7));
    QsNode *node = qs_test_node(graph, pair->op, pair->real_inputs, "real");
    if (g_str_equal(pair->op, "Concat") || (g_str_equal(pair->op, "Softmax") && mix & 8))
      qs_node_set_attr(node, qs_attr_new_int("axis", 1));
    if (g_str_equal(pair->op, "AveragePool")) {
      SET_INTS(node, "kernel_shape", 3, 2);
      SET_INTS(node, "pads", 1, 1, 1, 0);
      qs_node_set_attr(node, qs_attr_new_int("count_include_pad", mix >> 3));
    }
    QsNode *fused = qs_test_node(graph, integer_op, pair->inputs, "y");
    copy_attributes(node, fused);
    if (qs_node_is(fused, "QLinearSoftmax"))
      qs_node_set_attr(fused, qs_attr_new_int("opset", 13));
    finish_mix(graph);
  }
}

static void
test_lookup(void)
{
  double table[256];

  for (guint i = 0; i < 256; i++)
    table[i] = 255 - i;
  for (QsDtype dtype = QS_DTYPE_F32; dtype <= QS_DTYPE_U8; dtype++) {
    g_autoptr(QsGraph) graph = qs_test_graph_new(17);
    qs_test_constant(graph, "x", QS_DTYPE_S8, QS_SHAPE(3), NUMBERS(-1, 0, -128));
    qs_test_constant(graph, "table", dtype, QS_SHAPE(256), table);
    qs_test_node(graph, "quantscope.Lookup", "x table", "y");
    ASSERT_OUTPUT(graph, 0, 0, 255, 127);
  }
}

static void
test_softmax_with_a_negative_scale(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);

  /* The real inputs are ln 3 and 0. */
  qs_test_constant(graph, "x", QS_DTYPE_S8, QS_SHAPE(1, 2), NUMBERS(-1, 0));
  add_encoding(graph, "x", QS_DTYPE_S8, -1.0986123, 0);
  add_encoding(graph, "y", QS_DTYPE_U8, 0.01, 0);
  qs_test_node(graph, "com.microsoft.QLinearSoftmax", "x x_s x_z y_s y_z", "y");
  ASSERT_OUTPUT(graph, 0, 75, 25);
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/integer/qgemm-does-not-saturate", test_qgemm_does_not_saturate);
  g_test_add_func("/integer/matmul-does-not-saturate", test_matmul_integer_does_not_saturate);
  g_test_add_func("/integer/add-rounding", test_add_rounds_before_the_zero_point);
  g_test_add_func("/integer/conv-clamp", test_conv_clamps_in_real_units);
  g_test_add_func("/integer/conv", test_conv);
  g_test_add_func("/integer/matrix-products", test_matrix_products);
  g_test_add_func("/integer/float-outputs", test_float_outputs);
  g_test_add_func("/integer/lookup", test_lookup);
  g_test_add_func("/integer/softmax-negative-scale", test_softmax_with_a_negative_scale);
  for (guint i = 0; i < G_N_ELEMENTS(pairs); i++) {
    g_autofree char *path = g_strconcat("/integer/QLinear", pairs[i].op, NULL);
    g_test_add_data_func(path, &pairs[i], test_pair);
  }
  return g_test_run();
}
