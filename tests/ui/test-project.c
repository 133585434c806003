/* What the window does as the command line does, since both work on a QsProject. */
#include "app/ui/example.h"
#include "app/ui/inspector/finding-group.h"
#include "app/ui/model/exports.h"
#include "app/ui/model/files/reference-file.h"
#include "core/config/config-file.h"
#include "core/formats/onnx/onnx.h"
#include "core/project/pins.h"
#include "tests/support/builder.h"
#include "tests/ui/steps.h"

static gint64
batch_of_reference(Driver *driver)
{
  settle(driver);
  return qs_graph_find_value(driver->state->config->reference_model->graph, "x")
      ->type.shape.dims[0];
}

static void
test_shapes_reach_the_reference(Driver *driver, gconstpointer data)
{
  QsGraph *graph = qs_test_graph_new(17);

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(-1, 3));
  qs_test_node(graph, "Relu", "x", "y");
  qs_test_finish(graph, "y");
  start_on_graph(driver, graph);
  qs_model_file_fix_shape(driver->session->model_file, "x", "2x3");
  settle(driver);
  qs_reference_open(&driver->session->context, driver->state->model->path);
  g_assert_cmpint(batch_of_reference(driver), ==, 2);

  activate(driver, "win.default-precision", "fp16");
  qs_model_file_fix_shape(driver->session->model_file, "x", "5x3");
  g_assert_cmpint(batch_of_reference(driver), ==, 5);
  activate(driver, "win.undo", NULL);
  g_assert_cmpint(batch_of_reference(driver), ==, 5);
  g_assert_true(driver->state->can_redo);
  qs_model_file_fix_shape(driver->session->model_file, "x", "");
  g_assert_cmpint(batch_of_reference(driver), <, 0);
}

static void
test_saved_choices_of_the_tuner_are_no_pins(Driver *driver, gconstpointer data)
{
  g_autofree char *path = temporary_path(driver, "tuned.yaml");
  g_autoptr(QsConfig) pins = qs_config_new();
  g_autoptr(QsConfig) tuned = NULL;

  qs_config_set_node(pins, STEM, QS_PRECISION_FP32);
  tuned = qs_config_copy(pins);
  qs_config_set_node(tuned, CONV1, QS_PRECISION_FP32);
  qs_config_mark_tuned(tuned, pins);
  g_assert_true(qs_config_write(tuned, path, NULL));
  start_app(driver, "--example", "--config", path, NULL);
  press(driver, "ctrl+t");
  g_assert_cmpstr(gtk_check_button_get_label(find_widget(wait_for_dialog(), "pins_check")), ==,
                  "Keep my 1 choice of precision");
  answer("Tune the Model", "cancel");
}

static double
sum_wrong_shares(const QsInspection *inspection)
{
  double sum = 0;

  for (guint i = 0; i < inspection->findings->len; i++)
    sum += ((const QsFinding *)inspection->findings->pdata[i])->saturation.wrong_share;
  return sum;
}

static void
test_checks_only_profiled_samples(Driver *driver, gconstpointer data)
{
  g_autoptr(QsInspection) on_one = NULL;
  g_autoptr(QsInspection) on_four = NULL;

  start_app(driver, "--example", NULL);
  on_one = qs_project_inspect(driver->session->context.project, 1, NULL, NULL);
  on_four = qs_project_inspect(driver->session->context.project, 4, NULL, NULL);
  g_assert_cmpfloat(sum_wrong_shares(on_one), !=, sum_wrong_shares(on_four));
  qs_document_set_max_samples(driver->session->document, 1);
  press(driver, "F5");
  settle(driver);
  g_assert_cmpfloat(sum_wrong_shares(driver->state->inspection), ==, sum_wrong_shares(on_one));
}

static guint
count_groups(Driver *driver)
{
  g_autoptr(GPtrArray) groups = list_widgets(driver->window, QS_TYPE_FINDING_GROUP);
  return groups->len;
}

static void
test_groups_have_one_severity(Driver *driver, gconstpointer data)
{
  guint before;

  start_app(driver, "--example", NULL);
  before = count_groups(driver);
  ((QsFinding *)first_finding(driver, QS_SATURATION_CODE))->severity = QS_SEVERITY_ERROR;
  qs_notify(QS_NOTIFIER(driver->session), QS_CHANGE_INSPECTION);
  g_assert_cmpuint(count_groups(driver), ==, before + 1);
}

static void
test_export_tells_of_what_was_written(Driver *driver, gconstpointer data)
{
  g_autofree char *path = temporary_path(driver, "out.onnx");

  start_app(driver, "--example", NULL);
  activate(driver, "win.default-precision", "fp32");
  settle(driver);
  g_assert_false(qs_state_can_saturate(driver->state));
  /* The findings are still those of the float model. */
  activate(driver, "win.undo", NULL);
  qs_save_model(driver->session, path, QS_EXPORT_KEEP);
  activate(driver, "win.redo", NULL);
  settle(driver);
  assert_shows(driver, "activity_bar", "The exported model can saturate on AVX2");
}

static void
count_failure(guint *count)
{
  ++*count;
}

static void
test_fp16_needs_no_calibration(Driver *driver, gconstpointer data)
{
  g_autofree char *example = qs_test_example_path("fashion.fp32.onnx");
  g_autofree char *samples = qs_example_path("fashion.samples.npz");
  g_autoptr(QsModel) model = qs_onnx_read(example, NULL, NULL);
  const QsValue *input = model->graph->inputs->pdata[0];
  QsGraph *graph = qs_test_graph_new(17);
  guint n_failures = 0;

  qs_test_input(graph, input->name, QS_DTYPE_F32, input->type.shape);
  qs_test_node(graph, "Exp", input->name, "grown");
  qs_test_node(graph, "Det", "grown", "y"); /* which has no kernel */
  qs_test_finish(graph, "y");
  start_on_graph(driver, graph);
  g_signal_connect_swapped(driver->session, "failed", G_CALLBACK(count_failure), &n_failures);
  qs_sample_files_open(driver->session->samples, samples);
  activate(driver, "win.default-precision", "fp16");
  settle(driver);
  g_assert_nonnull(driver->state->options.samples);
  g_assert_true(driver->state->inspection->wants_calibration);
  g_assert_null(driver->state->config->calibration);
  g_assert_cmpuint(n_failures, ==, 0);
}

void
add_project_tests(void)
{
  add_test("/project/shapes-reach-the-reference", test_shapes_reach_the_reference);
  add_test("/project/saved-choices-are-no-pins", test_saved_choices_of_the_tuner_are_no_pins);
  add_test("/project/checks-only-profiled-samples", test_checks_only_profiled_samples);
  add_test("/project/groups-have-one-severity", test_groups_have_one_severity);
  add_test("/project/export-tells-of-what-was-written", test_export_tells_of_what_was_written);
  add_test("/project/fp16-needs-no-calibration", test_fp16_needs_no_calibration);
}
