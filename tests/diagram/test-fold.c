#include "core/formats/onnx/onnx.h"
#include "tests/diagram/checks.h"
#include "tests/support/builder.h"

/* x → Q → DQ → MatMul (by a quantized weight) → Q → DQ → y */
static QsGraph *
build_quantized_product(void)
{
  QsGraph *graph = qs_test_graph_new(17);

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(1, 2));
  qs_test_constant(graph, "w_q", QS_DTYPE_S8, QS_SHAPE(2, 3), (double[]){1, 2, 3, 4, 5, 6});
  qs_test_qdq(graph, "x", "x_dq", QS_DTYPE_U8, 0.5, 128);
  qs_test_dq(graph, "w_q", "w", QS_DTYPE_S8, 0.25, 0);
  qs_test_node(graph, "MatMul", "x_dq w", "product");
  qs_test_qdq(graph, "product", "y", QS_DTYPE_S8, 0.5, 0);
  qs_test_finish(graph, "y");
  return graph;
}

static void
test_folded(void)
{
  g_autoptr(QsDiagram) diagram = draw_graph(build_quantized_product(), TRUE);
  const QsCard *product = card_of(diagram, "product");

  g_assert_cmpuint(diagram->cards->len, ==, 3);
  g_assert_cmpstr(product->title, ==, "MatMul");
  g_assert_cmpstr(product->detail, ==, "2×3");
  g_assert_true(card_of(diagram, "w") == product);
  g_assert_true(card_of(diagram, "y") == product);
  g_assert_cmpint(card_of(diagram, "x_q")->kind, ==, QS_CARD_INPUT);
  g_assert_cmpuint(diagram->edges->len, ==, 2);
  g_assert_cmpint(qs_diagram_net(diagram, 0)->dtype, ==, QS_DTYPE_U8);
  g_assert_cmpint(qs_diagram_net(diagram, 1)->dtype, ==, QS_DTYPE_S8);
  g_assert_cmpstr(qs_diagram_net(diagram, 1)->shape, ==, "1×3");
}

static void
test_unfolded(void)
{
  g_autoptr(QsDiagram) diagram = draw_graph(build_quantized_product(), FALSE);

  g_assert_cmpuint(diagram->cards->len, ==, 8);
  g_assert_cmpuint(diagram->edges->len, ==, 7);
  g_assert_cmpint(qs_diagram_net(diagram, 0)->dtype, ==, QS_DTYPE_F32);
  /* The weight's DQ is beside the main path, just above its reader. */
  g_assert_cmpfloat(card_of(diagram, "w")->box.y, ==, card_of(diagram, "x_dq")->box.y);
  g_assert_cmpfloat(qs_rect_center(card_of(diagram, "x_dq")->box).x, ==, 0);
  assert_tidy(diagram);
}

static void
test_lone_q_stays(void)
{
  QsGraph *graph = qs_test_graph_new(17);
  g_autoptr(QsDiagram) diagram = NULL;

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(2, 2));
  qs_test_q(graph, "x", "q", QS_DTYPE_U8, 0.5, 0);
  qs_test_node(graph, "Transpose", "q", "t");
  qs_test_dq(graph, "t", "y", QS_DTYPE_U8, 0.5, 0);
  qs_test_finish(graph, "y");
  diagram = draw_graph(graph, TRUE);
  g_assert_cmpstr(card_of(diagram, "q")->title, ==, "QuantizeLinear");
  g_assert_cmpstr(card_of(diagram, "y")->title, ==, "DequantizeLinear");
}

static void
test_cycle_of_pairs_stays(void)
{
  QsGraph *graph = qs_test_graph_new(17);
  g_autoptr(QsDiagram) diagram = NULL;

  qs_test_qdq(graph, "y", "y", QS_DTYPE_U8, 0.5, 0);
  qs_test_finish(graph, "y");
  diagram = draw_graph(graph, TRUE);
  g_assert_cmpuint(diagram->cards->len, ==, 3);
  assert_tidy(diagram);
}

static void
test_names_are_printable(void)
{
  QsGraph *graph = qs_test_graph_new(17);
  g_autoptr(QsDiagram) diagram = NULL;

  qs_test_input(graph, "x\xff\n", QS_DTYPE_F32, QS_SHAPE(qs_dim_from_symbol("n\xfe")));
  qs_test_node(graph, "Op\xc3", "x\xff\n", "y");
  qs_test_finish(graph, "y");
  diagram = draw_graph(graph, TRUE);
  for (guint i = 0; i < diagram->cards->len; i++)
    g_assert_true(g_utf8_validate(qs_diagram_card(diagram, i)->title, -1, NULL));
  g_assert_true(g_utf8_validate(qs_diagram_net(diagram, 0)->shape, -1, NULL));
}

static void
test_shape_arithmetic_folds(void)
{
  QsGraph *graph = qs_test_graph_new(17);
  g_autoptr(QsModel) model = NULL;
  g_autoptr(QsDiagram) diagram = NULL;

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(2, 3));
  qs_test_input(graph, "ids", QS_DTYPE_S64, QS_SHAPE(2));
  qs_test_node(graph, "Shape", "x", "shape");
  qs_test_node(graph, "Abs", "shape", "sizes");
  qs_test_node(graph, "Reshape", "x sizes", "y");
  qs_test_node(graph, "Abs", "ids", "rows");
  qs_test_node(graph, "Gather", "y rows", "z");
  qs_test_finish(graph, "z");
  model = qs_model_new("test.onnx", graph);
  diagram = qs_diagram_new(model, &(QsFolding){.shapes = TRUE}, NULL, NULL);
  assert_tidy(diagram);
  g_assert_cmpstr(card_of(diagram, "shape")->title, ==, "Reshape");
  g_assert_cmpstr(card_of(diagram, "rows")->title, ==, "Abs");
  g_assert_cmpuint(diagram->cards->len, ==, 3 + 3);
}

/* A node outside lies between two of the scope's, and another feeds it late. */
static void
test_scope_with_a_detour(void)
{
  QsGraph *graph = qs_test_graph_new(17);
  g_autoptr(QsModel) model = NULL;
  g_autoptr(QsDiagram) diagram = NULL;

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(2));
  qs_test_node(graph, "Relu", "x", "/s/a");
  qs_test_node(graph, "Relu", "/s/a", "detour");
  qs_test_node(graph, "Relu", "x", "late");
  qs_test_node(graph, "Add", "detour late", "/s/b");
  qs_test_node(graph, "Relu", "/s/b", "/s/c");
  qs_test_finish(graph, "/s/c");
  model = qs_model_new("test.onnx", graph);
  diagram = qs_diagram_new(model, &(QsFolding){.collapsed = (GStrv)(const char *[]){"/s", NULL}},
                           NULL, NULL);
  assert_tidy(diagram);
  g_assert_true(card_of(diagram, "/s/a") == card_of(diagram, "/s/c"));
  g_assert_cmpstr(card_of(diagram, "/s/a")->title, ==, "s");
  g_assert_cmpfloat(card_of(diagram, "late")->box.y, <, card_of(diagram, "/s/a")->box.y);
  g_assert_cmpuint(diagram->edges->len, ==, 6);
}

static void
assert_frames_hold_their_own(const QsDiagram *diagram)
{
  for (guint scope = 0; scope < diagram->scopes->len; scope++) {
    QsRect frame = qs_diagram_scope(diagram, scope)->frame;

    for (guint i = 0; frame.width > 0 && i < diagram->cards->len; i++) {
      const QsCard *card = qs_diagram_card(diagram, i);

      g_assert_true(qs_diagram_scope_holds(diagram, scope, card->scope)
                        ? qs_rect_contains(frame, card->box)
                        : !qs_rect_touches(frame, card->box));
    }
  }
}

static void
assert_collapses(QsModel *model)
{
  g_autoptr(QsDiagram) open = qs_diagram_new(model, &(QsFolding){TRUE, TRUE}, NULL, NULL);
  g_auto(GStrv) blocks = qs_diagram_list_blocks(open);
  g_autoptr(QsDiagram) closed = qs_diagram_new(model, &(QsFolding){TRUE, TRUE, blocks}, NULL, NULL);

  assert_tidy(closed);
  assert_frames_hold_their_own(closed);
  g_assert_cmpint(closed->cards->len < open->cards->len, ==, *blocks != NULL);
  QS_FOR_EACH_NODE (node, model->graph)
    g_assert_cmpint(closed->card_of_node[node->handle] == QS_NO_CARD, ==,
                    open->card_of_node[node->handle] == QS_NO_CARD);
}

/* Read again, the model lies elsewhere in memory: no order may come from addresses. */
static void
assert_draws_the_same_again(const char *path, const QsDiagram *first)
{
  g_autoptr(QsModel) model = qs_onnx_read(path, NULL, NULL);
  g_autoptr(QsDiagram) second = qs_diagram_new(model, &(QsFolding){first->folded}, NULL, NULL);

  g_assert_cmpuint(first->cards->len, ==, second->cards->len);
  g_assert_cmpuint(first->edges->len, ==, second->edges->len);
  for (guint i = 0; i < first->cards->len; i++)
    g_assert_cmpmem(&qs_diagram_card(first, i)->box, sizeof(QsRect),
                    &qs_diagram_card(second, i)->box, sizeof(QsRect));
  for (guint i = 0; i < first->edges->len; i++) {
    const QsEdge *a = qs_diagram_edge(first, i), *b = qs_diagram_edge(second, i);

    g_assert_cmpmem(a->points, a->n_points * sizeof(QsPoint), b->points,
                    b->n_points * sizeof(QsPoint));
  }
}

static void
assert_file_draws(const char *path)
{
  g_autoptr(GError) error = NULL;
  g_autoptr(QsModel) model = qs_onnx_read(path, NULL, &error);

  g_test_message("%s", path);
  g_assert_no_error(error);
  assert_collapses(model);
  for (int folded = FALSE; folded <= TRUE; folded++) {
    g_autoptr(QsDiagram) diagram = qs_diagram_new(model, &(QsFolding){folded}, NULL, &error);

    g_assert_no_error(error);
    assert_tidy(diagram);
    assert_frames_hold_their_own(diagram);
    assert_draws_the_same_again(path, diagram);
    QS_FOR_EACH_NODE (node, model->graph)
      if (!qs_node_is(node, "Constant") || qs_node_output(node, 0)->uses->len > 0)
        g_assert_cmpuint(diagram->card_of_node[node->handle], !=, QS_NO_CARD);
  }
}

static void
test_captions(void)
{
  QsGraph *graph = qs_test_graph_new(17);
  g_autoptr(QsDiagram) diagram = NULL;

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(2, 3));
  qs_test_input(graph, "rate", QS_DTYPE_S64, QS_SHAPE_SCALAR);
  qs_test_scalar(graph, "two", QS_DTYPE_F32, 2);
  qs_test_scalar(graph, "usual", QS_DTYPE_S64, 16000);
  qs_test_node(graph, "Pow", "x two", "square");
  qs_node_set_attr(qs_test_node(graph, "Concat", "x square", "both"), qs_attr_new_int("axis", 1));
  qs_test_node(graph, "Equal", "rate usual", "is_usual");
  qs_test_finish(graph, "both is_usual");
  diagram = draw_graph(graph, TRUE);
  g_assert_cmpstr(card_of(diagram, "square")->detail, ==, "Y = 2");
  g_assert_cmpstr(card_of(diagram, "both")->detail, ==, "axis = 1");
  g_assert_cmpstr(card_of(diagram, "is_usual")->detail, ==, "16000");
}

static void
test_example(void)
{
  g_autofree char *path = qs_test_example_path("fashion.qdq-s8.onnx");
  g_autoptr(QsModel) model = qs_onnx_read(path, NULL, NULL);
  g_autoptr(QsDiagram) diagram = qs_diagram_new(model, &(QsFolding){TRUE}, NULL, NULL);

  assert_file_draws(path);
  g_assert_cmpuint(count_crossings(diagram), ==, 0);
  for (guint i = 0; i < diagram->cards->len; i++) {
    const QsCard *card = qs_diagram_card(diagram, i);

    g_assert_null(strstr(card->title, "uantizeLinear"));
    if (g_str_equal(card->title, "Conv"))
      g_assert_cmpfloat(qs_rect_center(card->box).x, ==, 0);
  }
}

static void
test_wild(void)
{
  g_autofree char *folder = qs_test_wild_dir();
  g_autoptr(GDir) dir = folder ? g_dir_open(folder, 0, NULL) : NULL;
  guint count = 0;

  if (!folder)
    return;
  for (const char *name; (name = g_dir_read_name(dir));) {
    g_autofree char *path = g_build_filename(folder, name, NULL);

    if (g_str_has_suffix(name, ".onnx")) {
      assert_file_draws(path);
      count++;
    }
  }
  g_assert_cmpuint(count, >, 0);
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/fold/folded", test_folded);
  g_test_add_func("/fold/unfolded", test_unfolded);
  g_test_add_func("/fold/lone-q-stays", test_lone_q_stays);
  g_test_add_func("/fold/cycle-of-pairs-stays", test_cycle_of_pairs_stays);
  g_test_add_func("/fold/names-are-printable", test_names_are_printable);
  g_test_add_func("/fold/captions", test_captions);
  g_test_add_func("/fold/example", test_example);
  g_test_add_func("/fold/wild", test_wild);
  g_test_add_func("/fold/shape-arithmetic-folds", test_shape_arithmetic_folds);
  g_test_add_func("/fold/scope-with-a-detour", test_scope_with_a_detour);
  return g_test_run();
}
