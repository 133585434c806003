/* QDQ stripping: a case for each row of the tables in docs/dev/openvino-rules.md, and for each
 * outcome. */
#include "tests/support/builder.h"

#include "core/targets/openvino/openvino.h"
#include "core/targets/ort/ort.h"
#include "core/targets/target.h"

#define SHAPE QS_SHAPE(1, 1, 1)

/* A graph is a list of steps, "OP INPUTS > OUTPUT", on the float inputs x and z. Its output is y.
 * In place of an operator, a step may have a type:
 *   "u8 x > a"     a Q that gives a_q, and a DQ that gives a
 *   "u8 x >> a"    a Q alone
 *   "u8 const > a" a DQ of a constant; with "input", of an input of the graph */
typedef struct {
  const char *name;
  const char *steps;
  const char *judged; /* the output of the Q or DQ in question */
  QsStripRow row;
  gboolean keep;
  const char *result;
} Case;

static const Case cases[] = {
    {"dq/1/reused", "u8 x > a; Add a a > s; u8 s >> y", "a/duplicated", QS_ROW_DQ_DUPLICATE, FALSE,
     "Q DQ Add Q"},
    {"dq/1/q-stripped", "u8 x > a; Mul a a > s; u8 s >> y", "a/duplicated", QS_ROW_DQ_DUPLICATE,
     FALSE, "Mul Q"},
    {"dq/1/constant", "u8 const > c; Mul c c > s; u8 s >> y", "c/duplicated", QS_ROW_DQ_CONSTANT,
     TRUE, "DQ DQ Mul Q"},
    {"dq/2", "u16 x > a; u16 const > w; Conv a w > s; u16 s > y", "w", QS_ROW_DQ_CONSTANT, TRUE,
     "DQ Conv"},
    {"dq/3", "s16 x > a; s8 const > w; Conv a w > s; s16 s > y", "a", QS_ROW_DQ_16_BIT, FALSE,
     "DQ Conv"},
    {"dq/4", "u16 x > a; u8 a > b; Tanh b > s; u8 s > y", "b", QS_ROW_DQ_CONVERSION, TRUE,
     "Q DQ Tanh"},
    {"dq/4/sandwiched",
     "Softmax x > p; u16 p > a; u8 a > b; u8 const > w; MatMul b w > s; u8 s >> y", "b",
     QS_ROW_DQ_LAYER, FALSE, "Softmax DQ MatMul Q"},
    {"dq/5", "u8 x > a; s8 const > w; Conv a w > s; u8 s > y", "a", QS_ROW_DQ_LAYER, TRUE,
     "Q DQ DQ Conv Q DQ"},
    {"dq/5/sandwiched", "Softmax x > p; u8 p > a; u8 z > b; MatMul a b > s; u8 s >> y", "a",
     QS_ROW_DQ_LAYER, FALSE, "Softmax MatMul Q"},
    {"dq/5/disconnected",
     "Softmax x > p; u8 p > a; u8 z > b; Add b b > t; u8 t > v; MatMul a v > s; u8 s >> y", "v",
     QS_ROW_DQ_LAYER, FALSE, "Softmax Q DQ Add MatMul Q"},
    {"dq/6", "u8 x > a; u8 z > b; Add a b > s; u8 s >> y", "b", QS_ROW_DQ_ADD, TRUE,
     "Q DQ Q DQ Add Q"},
    {"dq/6/constant", "u8 x > a; u8 const > c; Add a c > s; u8 s >> y", "a", QS_ROW_DQ_ADD, FALSE,
     "DQ Add Q"},
    {"dq/7/after-add", "u8 x > a; Add a a > t; u8 t > b; u8 const > c; Div b c > s; u8 s > y", "b",
     QS_ROW_DQ_MUL_DIV, TRUE, "Q DQ Add Q DQ DQ Div"},
    {"dq/7/after-layer", "u8 x > a; MatMul a a > t; u8 t > b; Mul b b > s; u8 s > y", "b",
     QS_ROW_DQ_MUL_DIV, TRUE, "Q DQ MatMul Q DQ Mul"},
    {"dq/7/constant", "u8 x > a; MatMul a a > t; u8 t > b; u8 const > c; Mul b c > s; u8 s > y",
     "b", QS_ROW_DQ_MUL_DIV, FALSE, "Q DQ MatMul DQ Mul"},
    {"dq/7/after-other", "Tanh x > t; u8 t > b; Mul b b > s; u8 s > y", "b", QS_ROW_DQ_MUL_DIV,
     FALSE, "Tanh Mul"},
    {"dq/8/after-layer", "u8 x > a; Conv a a > t; u8 t > b; Tanh b > s; u8 s > y", "b",
     QS_ROW_DQ_OTHER, TRUE, "Q DQ Conv Q DQ Tanh"},
    {"dq/8/after-other", "u8 x > a; u8 const > w; ConvTranspose a w > s; u8 s > y", "a",
     QS_ROW_DQ_OTHER, FALSE, "DQ ConvTranspose"},

    {"q/1/uint8", "u8 x > a; Tanh a > s; u8 s >> y", "y", QS_ROW_Q_OUTPUT, TRUE, "Tanh Q"},
    {"q/1/uint16", "u16 x > a; Tanh a > s; u16 s >> y", "y", QS_ROW_Q_OUTPUT, TRUE, "Tanh Q"},
    {"q/2", "u16 x > a; Add a a > s; u16 s > y", "y_q", QS_ROW_Q_16_BIT, FALSE, "Add"},
    {"q/3", "u8 x > a; MatMul a a > s; u8 s > y", "y_q", QS_ROW_Q_LAYER, TRUE, "Q DQ MatMul Q DQ"},
    {"q/3/constant", "u8 x > a; Conv a a > t; u8 t > b; u8 const > c; Add b c > s; u8 s >> y",
     "b_q", QS_ROW_Q_LAYER, FALSE, "Q DQ Conv DQ Add Q"},
    {"q/4", "u8 x > a; Add a a > t; u8 t > b; Tanh b > y", "b_q", QS_ROW_Q_ADD, TRUE,
     "Q DQ Add Q DQ Tanh"},
    {"q/5/before-layer", "u8 x > a; Tanh a > t; u8 t > b; Conv b b > s; u8 s >> y", "b_q",
     QS_ROW_Q_OTHER, TRUE, "Tanh Q DQ Conv Q"},
    {"q/5/before-add", "u8 x > a; Tanh a > t; u8 t > b; Add b b > s; u8 s >> y", "b_q",
     QS_ROW_Q_OTHER, TRUE, "Tanh Q DQ Add Q"},
    {"q/5/before-other", "u8 x > a; Tanh a > t; u8 t > b; Tanh b > y", "b_q", QS_ROW_Q_OTHER, FALSE,
     "Tanh Tanh"},
    {"q/5/first-edge-only", "u8 x > a; Tanh a > t; Conv a a > s; Mul t s > y", "a_q",
     QS_ROW_Q_OTHER, FALSE, "Tanh Conv Mul"},

    {"lone/1/16-to-8", "u16 x > a; u8 a > b; Tanh b > y", "b_q", QS_ROW_LONE_Q_CONVERSION, TRUE,
     "Q DQ Tanh"},
    {"lone/2/8-to-16", "u8 x > a; Add a a > t; u8 t > b; u16 b > c; Tanh c > y", "b",
     QS_ROW_LONE_DQ_CONVERSION, TRUE, "Q DQ Add Q DQ Tanh"},
    {"lone/2/q-stripped", "u8 x > a; u16 a > b; Tanh b > y", "a", QS_ROW_LONE_DQ_OTHER, FALSE,
     "Tanh"},
    {"lone/3", "u8 x > y", "y_q", QS_ROW_Q_OTHER, FALSE, "Identity"},
    {"lone/3/constant", "u8 k > a; Mul a x > y", "a_q", QS_ROW_Q_OTHER, FALSE, "Mul"},
    {"lone/4", "u8 x > a; Add a a > y", "a/duplicated", QS_ROW_LONE_DQ_DUPLICATE, FALSE,
     "Q DQ Add"},
    {"lone/4/16-bit", "u16 x > a; Add a a > y", "a/duplicated", QS_ROW_LONE_DQ_DUPLICATE, FALSE,
     "Add"},
    {"lone/5", "u8 x > a; Conv a z > y", "a", QS_ROW_LONE_DQ_HAS_INTEGERS, TRUE, "Q DQ Conv"},
    {"lone/5/constant", "s16 const > c; Mul x c > y", "c", QS_ROW_LONE_DQ_HAS_INTEGERS, TRUE,
     "DQ Mul"},
    {"lone/6", "u8 input > a; MatMul a z > y", "a", QS_ROW_LONE_DQ_LAYER, TRUE, "DQ MatMul"},
    {"lone/7", "u8 input > a; Add a z > y", "a", QS_ROW_LONE_DQ_ADD, TRUE, "DQ Add"},
    {"lone/7/16-bit", "u16 x > a; Add a z > y", "a", QS_ROW_LONE_DQ_ADD, FALSE, "Add"},
    {"lone/8", "u8 x > a; Tanh a > y", "a", QS_ROW_LONE_DQ_OTHER, FALSE, "Tanh"},

    {"valid/integer-input", "u16 input > a; Tanh a > s; u16 s > y", "a", QS_ROW_DQ_16_BIT, FALSE,
     "DQ Tanh"},
    {"valid/int8-output", "s8 x > a; Tanh a > s; s8 s >> y", "y", QS_ROW_Q_OTHER, FALSE, "Tanh Q"},
    {"valid/only-dq-kept", "u16 x > a; Conv a z > y", "a", QS_ROW_LONE_DQ_LAYER, TRUE, "Conv"},
    {"valid/only-q-kept", "u8 x > a; Add a a > t; u8 t > b; u8 const > c; Add b c > s; u8 s >> y",
     "b_q", QS_ROW_Q_ADD, TRUE, "Q DQ Add DQ Add Q"},
};

static QsDtype
parse_dtype(const char *word)
{
  for (QsDtype dtype = QS_DTYPE_U8; dtype <= QS_DTYPE_S16; dtype++)
    if (g_str_equal(word, qs_dtype_short_name(dtype)))
      return dtype;
  return QS_DTYPE_UNKNOWN;
}

static void
add_step(QsGraph *graph, const char *op, const char *inputs, const char *output)
{
  QsDtype dtype = parse_dtype(op);
  gboolean q_alone = *output == '>';
  const char *name = output + strspn(output, "> ");
  g_autofree char *integers = g_strconcat(name, "_q", NULL);

  if (dtype == QS_DTYPE_UNKNOWN)
    qs_test_node(graph, op, inputs, name);
  else if (g_str_equal(inputs, "const"))
    qs_test_constant(graph, integers, dtype, SHAPE, (double[]){3});
  else if (g_str_equal(inputs, "input"))
    qs_test_input(graph, integers, dtype, SHAPE);
  else
    qs_test_q(graph, inputs, q_alone ? name : integers, dtype, 0.5, 7);
  if (dtype != QS_DTYPE_UNKNOWN && !q_alone)
    qs_test_dq(graph, integers, name, dtype, 0.5, 7);
}

static QsGraph *
build(const char *text)
{
  QsGraph *graph = qs_test_graph_new(21);
  g_auto(GStrv) steps = g_strsplit(text, "; ", -1);

  qs_test_input(graph, "x", QS_DTYPE_F32, SHAPE);
  qs_test_input(graph, "z", QS_DTYPE_F32, SHAPE);
  qs_test_constant(graph, "k", QS_DTYPE_F32, SHAPE, (double[]){2});
  for (char **step = steps; *step; step++) {
    g_auto(GStrv) sides = g_strsplit(*step, " >", 2);
    g_auto(GStrv) words = g_strsplit(sides[0], " ", 2);
    add_step(graph, words[0], words[1], sides[1]);
  }
  qs_test_finish(graph, "y");
  return graph;
}

static void
run_pass(QsGraph *graph, const QsPass *pass)
{
  const QsStage stages[] = {{(const QsPass *[]){pass, NULL}, 1}, {NULL}};

  g_assert_true(qs_run_stages(&(QsPassContext){graph}, stages, NULL, NULL));
}

static void
assert_sound_with_ops(QsGraph *graph, const char *ops)
{
  g_autoptr(GPtrArray) problems = qs_graph_infer(graph);
  g_autoptr(GString) found = g_string_new(NULL);

  QS_FOR_EACH_NODE (node, graph)
    g_string_append_printf(found, " %s", node->op);
  g_string_replace(found, "QuantizeLinear", "Q", 0);
  g_string_replace(found, "DequantizeLinear", "DQ", 0);
  g_assert_cmpstr(g_strchug(found->str), ==, ops);
  g_assert_cmpuint(problems->len, ==, 0);
}

static void
test_case(gconstpointer data)
{
  const Case *test = data;
  g_autoptr(QsGraph) graph = build(test->steps);
  const QsValue *output = qs_graph_find_value(graph, "y");
  QsDtype dtype = output->type.dtype;

  run_pass(graph, &qs_ort_unique_dq);
  g_autofree QsStripVerdict *verdicts = qs_openvino_judge(graph);
  QsStripVerdict verdict = verdicts[qs_graph_find_value(graph, test->judged)->producer->handle];
  g_assert_cmpint(verdict.row, ==, test->row);
  g_assert_cmpint(verdict.keep, ==, test->keep);

  run_pass(graph, &qs_openvino_strip_qdq);
  assert_sound_with_ops(graph, test->result);
  g_assert_nonnull(output->producer);
  g_assert_cmpint(output->type.dtype, ==, dtype);
}

static QsGraph *
apply_target(const QsGraph *graph)
{
  return qs_target_apply(&(QsTargetChoice){&qs_target_openvino_npu}, graph, NULL, NULL, NULL, NULL);
}

static void
test_types_without_zero_points(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(21);

  qs_test_input(graph, "x", QS_DTYPE_F32, SHAPE);
  qs_test_scalar(graph, "scale", QS_DTYPE_F32, 0.5);
  qs_node_set_attr(qs_test_node(graph, "QuantizeLinear", "x scale", "wide"),
                   qs_attr_new_int("output_dtype", QS_DTYPE_S16));
  qs_test_node(graph, "DequantizeLinear", "wide scale", "a");
  qs_test_node(graph, "QuantizeLinear", "x scale", "narrow");
  qs_test_node(graph, "DequantizeLinear", "narrow scale", "b");
  qs_test_node(graph, "MatMul", "a b", "y");
  qs_test_finish(graph, "y");

  g_autoptr(QsGraph) stripped = apply_target(graph);
  assert_sound_with_ops(stripped, "Q DQ MatMul");
  g_assert_cmpstr(qs_node_input(qs_graph_find_node(stripped, "y"), 0)->name, ==, "x");
}

static void
test_float_type_is_the_scale_s(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(21);

  qs_test_input(graph, "x", QS_DTYPE_F32, SHAPE);
  qs_test_q(graph, "x", "integers", QS_DTYPE_U16, 0.5, 0);
  qs_test_scalar(graph, "half", QS_DTYPE_F16, 0.5);
  qs_test_node(graph, "DequantizeLinear", "integers half", "a");
  qs_test_node(graph, "Tanh", "a", "y");
  qs_test_finish(graph, "y");

  g_autoptr(QsGraph) stripped = apply_target(graph);
  assert_sound_with_ops(stripped, "Cast Tanh");
  g_assert_cmpint(qs_graph_find_value(stripped, "y")->type.dtype, ==, QS_DTYPE_F16);
}

static void
test_float_model_is_untouched(void)
{
  g_autoptr(QsGraph) graph = build("Identity x > a; Tanh a > unused; Add k k > b; Mul a b > y");
  g_autoptr(QsGraph) result = apply_target(graph);

  assert_sound_with_ops(result, "Identity Tanh Add Mul");
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *path = g_strconcat("/openvino/", cases[i].name, NULL);
    g_test_add_data_func(path, &cases[i], test_case);
  }
  g_test_add_func("/openvino/no-zero-points", test_types_without_zero_points);
  g_test_add_func("/openvino/float-type", test_float_type_is_the_scale_s);
  g_test_add_func("/openvino/float-model", test_float_model_is_untouched);
  return g_test_run();
}
