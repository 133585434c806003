/* The real runtimes, from the Python environment of the tests. */
#include "core/engines/engine.h"
#include "core/formats/onnx/onnx.h"
#include "tests/support/builder.h"

/* Returns: (nullable): NULL if the test is skipped */
static QsEngine *
open_engine(const QsEngineKind *kind, const char *target_name)
{
  g_autofree char *environment = g_test_build_filename(G_TEST_DIST, ".venv", NULL);
  g_autoptr(GError) error = NULL;
  QsEngineChoice choice = {kind, (char *)g_getenv("QS_ENGINE_LIBRARY")};
  QsTargetChoice target;

  choice.library = choice.library ? choice.library : environment;
  g_assert_true(qs_target_parse(target_name, &target, NULL));

  QsEngine *engine = qs_engine_open(&choice, &target, NULL, &error);
  if (!engine && g_strcmp0(g_getenv("CI"), "true") != 0) {
    g_test_skip(error->message);
    return NULL;
  }
  g_assert_no_error(error);
  g_assert_true(qs_engine_info(engine)->kind == kind);
  return engine;
}

/* y = x + [1, 2, 3] for any number of rows, and its type as @dtype. */
static QsModel *
make_adder(QsDtype dtype)
{
  QsGraph *graph = qs_test_graph_new(17);

  qs_test_input(graph, "unused", QS_DTYPE_S64, QS_SHAPE_SCALAR);
  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(qs_dim_from_symbol("rows"), 3));
  qs_test_constant(graph, "c", QS_DTYPE_F32, QS_SHAPE(3), (double[]){1, 2, 3});
  qs_test_node(graph, "Add", "x c", "y");
  qs_node_set_attr(qs_test_node(graph, "Cast", "y", "z"), qs_attr_new_int("to", dtype));
  qs_test_finish(graph, "y z");
  return qs_model_new("adder.onnx", graph);
}

static GPtrArray *
make_rows(gint64 n_rows)
{
  GPtrArray *feeds = qs_tensor_list_new();

  g_ptr_array_add(feeds, qs_tensor_new_scalar(QS_DTYPE_S64, 7));
  g_ptr_array_add(
      feeds, qs_test_tensor(QS_DTYPE_F32, QS_SHAPE(n_rows, 3), (double[]){10, 20, 30, 40, 50, 60}));
  return feeds;
}

static void
test_outputs(gconstpointer kind)
{
  static const QsDtype dtypes[] = {QS_DTYPE_U8,  QS_DTYPE_S8,  QS_DTYPE_U16, QS_DTYPE_S32,
                                   QS_DTYPE_S64, QS_DTYPE_F16, QS_DTYPE_F64};
  static const double sums[] = {11, 22, 33, 41, 52, 63};
  g_autoptr(QsEngine) engine = open_engine(kind, NULL);
  g_autoptr(GError) error = NULL;

  for (gsize d = 0; engine && d < G_N_ELEMENTS(dtypes); d++) {
    g_autoptr(QsModel) model = make_adder(dtypes[d]);
    g_autoptr(QsEngineSession) session =
        qs_engine_load(engine, model, model->graph, 1, 0, NULL, &error);
    g_assert_no_error(error);

    for (gint64 n_rows = 2; n_rows >= 0; n_rows--) {
      g_autoptr(GPtrArray) feeds = make_rows(n_rows);
      g_autoptr(GPtrArray) outputs = qs_engine_session_run(session, feeds, NULL, &error);
      g_autoptr(QsTensor) floats = qs_test_tensor(QS_DTYPE_F32, QS_SHAPE(n_rows, 3), sums);
      g_autoptr(QsTensor) cast = qs_test_tensor(dtypes[d], QS_SHAPE(n_rows, 3), sums);
      g_assert_no_error(error);
      g_assert_cmpuint(outputs->len, ==, 2);
      g_assert_true(qs_tensor_equal(g_ptr_array_index(outputs, 0), floats));
      g_assert_true(qs_tensor_equal(g_ptr_array_index(outputs, 1), cast));
    }
  }
}

static void
test_refusal(gconstpointer kind)
{
  g_autoptr(QsEngine) engine = open_engine(kind, NULL);
  g_autoptr(QsModel) model = make_adder(QS_DTYPE_U8);
  g_autoptr(QsGraph) broken = qs_graph_copy(model->graph);
  g_autoptr(GPtrArray) feeds = make_rows(1);
  g_autoptr(GError) error = NULL;

  if (!engine)
    return;

  g_autoptr(QsEngineSession) session =
      qs_engine_load(engine, model, model->graph, 1, 0, NULL, &error);
  qs_node_set_op(qs_graph_node(broken, 0), QS_DOMAIN_ONNX, "Addition");
  /* The outputs of this run are never asked for. */
  g_assert_true(qs_engine_session_start(session, feeds, NULL, &error));
  g_assert_null(qs_engine_load(engine, model, broken, 1, 0, NULL, &error));
  g_assert_error(error, QS_ERROR, QS_ERROR_REFUSED);
  g_assert_nonnull(strstr(error->message, "Addition"));
  g_clear_error(&error);

  g_autoptr(GPtrArray) outputs = qs_engine_session_run(session, feeds, NULL, &error);
  g_assert_no_error(error);
  g_assert_cmpfloat(qs_tensor_get(g_ptr_array_index(outputs, 0), 2), ==, 33);
}

static void
test_strings(void)
{
  g_autoptr(QsEngine) engine = open_engine(&qs_engine_ort, NULL);
  g_autoptr(QsModel) model = make_adder(QS_DTYPE_STRING);
  g_autoptr(GPtrArray) feeds = make_rows(1);
  g_autoptr(GError) error = NULL;
  double run_ms = 0;

  if (!engine)
    return;

  g_autoptr(QsEngineSession) session =
      qs_engine_load(engine, model, model->graph, 1, 0, NULL, &error);
  g_assert_true(qs_engine_session_time(session, feeds, 1, &run_ms, NULL, &error));
  g_assert_cmpfloat(run_ms, >, 0);
  g_assert_null(qs_engine_session_run(session, feeds, NULL, &error));
  g_assert_error(error, QS_ERROR, QS_ERROR_UNSUPPORTED);
  g_assert_nonnull(strstr(error->message, "“z”"));
}

static void
test_steps(gconstpointer kind)
{
  g_autoptr(QsEngine) engine = open_engine(kind, NULL);
  g_autofree char *path = qs_test_example_path("fashion.fp32.onnx");
  g_autoptr(GError) error = NULL;
  g_autoptr(QsModel) model = qs_onnx_read(path, NULL, &error);
  g_autoptr(GPtrArray) feeds = qs_tensor_list_new();
  guint n_layers = 0;

  if (!engine)
    return;
  g_ptr_array_add(feeds, qs_test_random_tensor(QS_DTYPE_F32, QS_SHAPE(1, 1, 28, 28), 0, 1));

  g_autoptr(QsEngineSession) session =
      qs_engine_load(engine, model, model->graph, 2, QS_LOAD_FOR_STEPS, NULL, &error);
  g_assert_no_error(error);

  g_autoptr(GArray) steps = qs_engine_session_time_steps(session, feeds, 5, NULL, &error);
  g_assert_no_error(error);
  for (guint i = 0; i < steps->len; i++) {
    const QsEngineStep *step = &g_array_index(steps, QsEngineStep, i);
    g_assert_cmpfloat(step->least_ms, <=, step->time.median);
    g_assert_false(step->is_integer);
    n_layers += strstr(step->op, "Conv") && !step->converts && step->node != QS_NO_HANDLE;
  }
  g_assert_cmpuint(n_layers, ==, qs_test_count_ops(model->graph, "Conv"));
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_data_func("/ort/outputs", &qs_engine_ort, test_outputs);
  g_test_add_data_func("/ort/refusal", &qs_engine_ort, test_refusal);
  g_test_add_data_func("/ort/steps", &qs_engine_ort, test_steps);
  g_test_add_func("/ort/strings", test_strings);
  g_test_add_data_func("/openvino/outputs", &qs_engine_openvino, test_outputs);
  g_test_add_data_func("/openvino/refusal", &qs_engine_openvino, test_refusal);
  g_test_add_data_func("/openvino/steps", &qs_engine_openvino, test_steps);
  return g_test_run();
}
