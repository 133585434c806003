/* The whole pipeline on real and on damaged models. Under the sanitizers, this is what looks for
 * memory errors in the passes. */
#include "tests/support/builder.h"

#include "core/analysis/calibration/calibrate.h"
#include "core/analysis/inspect/inspect.h"
#include "core/analysis/profile/profile.h"
#include "core/analysis/profile/quick-estimate.h"
#include "core/analysis/tensor-view.h"
#include "core/formats/onnx/onnx.h"
#include "core/targets/target.h"

#include <math.h>

static QsModel *
read_example(const char *name)
{
  g_autofree char *path = qs_test_example_path(name);
  g_autoptr(GError) error = NULL;
  QsModel *model = qs_onnx_read(path, NULL, &error);

  g_assert_no_error(error);
  return model;
}

static QsSamples *
open_samples(const QsModel *model)
{
  g_autofree char *path = qs_test_example_path("fashion.samples.npz");

  return qs_samples_open(path, model->graph, NULL, NULL);
}

static void
test_tensor_is_viewed_beside_the_reference(void)
{
  g_autoptr(QsModel) model = read_example("fashion.qdq-s8.onnx");
  g_autoptr(QsModel) reference = read_example("fashion.fp32.onnx");
  g_autoptr(QsSamples) samples = open_samples(model);
  g_autoptr(QsConfig) config = qs_config_new();
  g_autoptr(GError) error = NULL;
  QsPort port = {qs_graph_find_node(model->graph, "/stem/Relu_output_0")->handle};

  qs_config_set_reference(config, reference->path, reference);
  g_autoptr(QsTensorView) view = qs_view_tensor(model, config, samples, port, NULL, &error);
  g_assert_no_error(error);
  g_assert_true(view->from_reference);
  g_assert_cmpuint(view->original.count, ==, view->rounded.count);
  /* The Q does the work of the reference's Relu, and 8 bits hold at most 50 dB. */
  g_assert_cmpfloat(view->original.min, ==, 0);
  g_assert_cmpfloat(view->sqnr_db, >, 25);
  g_assert_cmpfloat(view->sqnr_db, <, 50);
}

static void
test_estimate_follows_edits(void)
{
  g_autoptr(QsModel) model = read_example("fashion.fp32.onnx");
  g_autoptr(QsSamples) samples = open_samples(model);
  g_autoptr(QsConfig) config = qs_config_new();
  g_autoptr(GError) error = NULL;
  QsProfileOptions options = {.samples = samples, .max_samples = 1, .n_runs = 1, .n_threads = 1};
  g_autoptr(QsEstimator) estimator = qs_estimator_new(model, &options, NULL, &error);
  QsQuickEstimate estimate;

  g_assert_no_error(error);
  g_assert_true(qs_estimator_measure(estimator, config, &estimate, NULL, &error));
  g_assert_cmpfloat(estimate.sqnr_db, >, 100);
  g_assert_cmpint(estimate.uncompared, ==, -1);

  config->default_precision = QS_PRECISION_FP16;
  qs_config_set_target(config, "builtin");
  g_autoptr(QsProfile) profile = qs_profile(model, config, &options, NULL, &error);
  g_assert_true(qs_estimator_measure(estimator, config, &estimate, NULL, &error));
  g_assert_cmpfloat(estimate.sqnr_db, <, 80);
  g_assert_cmpfloat_with_epsilon(estimate.sqnr_db, qs_profile_run(profile, &qs_run_target)->sqnr_db,
                                 1e-6);

  config->default_precision = QS_PRECISION_INT8;
  g_assert_false(qs_estimator_measure(estimator, config, &estimate, NULL, &error));
  g_assert_error(error, QS_ERROR, QS_ERROR_UNCALIBRATED);
}

/* The first output is exact, and the second the root of negative numbers. */
static void
test_earlier_profile_is_timed_anew(void)
{
  g_autoptr(QsModel) model = read_example("fashion.qdq-s8.onnx");
  g_autoptr(QsSamples) samples = open_samples(model);
  g_autoptr(QsConfig) config = qs_config_new();
  QsProfileOptions options = {.samples = samples, .max_samples = 2, .n_runs = 3, .n_threads = 1};
  g_autoptr(QsProfile) first = qs_profile(model, config, &options, NULL, NULL);
  QsRunProfile *old = qs_profile_run(first, &qs_run_target);

  /* No run gives these, so a time that is carried over shows. */
  old->latency_ms = -1;
  QS_FOR_EACH_NODE (node, model->graph)
    qs_profile_run(first, &qs_run_target)->nodes[node->handle].latency_ms = -1e9;
  config->default_precision = QS_PRECISION_FP32;
  options.earlier = first;

  g_autoptr(QsProfile) second = qs_profile(model, config, &options, NULL, NULL);
  const QsRunProfile *again = qs_profile_run(second, &qs_run_earlier);
  g_assert_cmpfloat(again->latency_ms, >, 0);
  g_assert_cmpfloat(again->sqnr_db, ==, old->sqnr_db);
  g_assert_cmpuint(again->steps->len, !=, qs_profile_run(second, &qs_run_target)->steps->len);
  g_assert_cmpuint(again->steps->len, ==, old->steps->len);
  for (guint i = 0; i < old->steps->len; i++)
    g_assert_cmpstr(g_array_index(again->steps, QsStepProfile, i).kernel, ==,
                    g_array_index(old->steps, QsStepProfile, i).kernel);
  QS_FOR_EACH_NODE (node, model->graph)
    g_assert_cmpfloat(again->nodes[node->handle].latency_ms, >=, 0);

  g_autoptr(QsEstimator) estimator = qs_estimator_new(model, &options, NULL, NULL);
  QsQuickEstimate estimate;
  g_assert_true(qs_estimator_measure(estimator, config, &estimate, NULL, NULL));
  g_assert_true(isnan(estimate.earlier_ms));
  qs_estimator_set_earlier(estimator, first);
  g_assert_true(qs_estimator_measure(estimator, config, &estimate, NULL, NULL));
  g_assert_cmpfloat(estimate.earlier_ms, >, 0);
}

static void
test_estimate_with_nothing_to_compare(void)
{
  QsGraph *graph = qs_test_graph_new(17);
  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(1, 4));
  qs_test_node(graph, "Exp", "x", "positive");
  qs_test_node(graph, "Neg", "positive", "negative");
  qs_test_node(graph, "Sqrt", "negative", "root");
  qs_test_finish(graph, "positive root");

  g_autoptr(QsModel) model = qs_model_new("root.onnx", graph);
  g_autoptr(QsConfig) config = qs_config_new();
  g_autoptr(QsEstimator) estimator =
      qs_estimator_new(model, &(QsProfileOptions){.n_threads = 1}, NULL, NULL);
  QsQuickEstimate estimate;

  g_assert_true(qs_estimator_measure(estimator, config, &estimate, NULL, NULL));
  g_assert_true(isnan(estimate.sqnr_db));
  g_assert_cmpint(estimate.uncompared, ==, 1);
}

typedef struct {
  double last_fraction;
  double cancel_at;
  GCancellable *cancellable;
} Watch;

static void
watch_progress(double fraction, const char *stage, gpointer user_data)
{
  Watch *watch = user_data;

  g_assert_cmpfloat(fraction, >=, watch->last_fraction);
  watch->last_fraction = fraction;
  if (fraction >= watch->cancel_at)
    g_cancellable_cancel(watch->cancellable);
}

static void
test_profile_reports_and_cancels(void)
{
  g_autoptr(QsModel) model = read_example("fashion.qdq-s8.onnx");
  g_autoptr(QsModel) reference = read_example("fashion.fp32.onnx");
  g_autoptr(QsSamples) samples = open_samples(model);
  g_autoptr(QsConfig) config = qs_config_new();
  g_autoptr(GCancellable) cancellable = g_cancellable_new();
  g_autoptr(GError) error = NULL;
  QsProfileOptions options = {reference, samples, .max_samples = 4, .n_runs = 1};
  Watch watch = {0, 2, cancellable};
  QsJob job = {cancellable, watch_progress, &watch};

  g_autoptr(QsProfile) profile = qs_profile(model, config, &options, &job, &error);
  g_assert_no_error(error);
  g_assert_cmpfloat(watch.last_fraction, >, 0.9);
  g_assert_cmpuint(profile->n_listed, ==, 4);
  g_assert_true(profile->runs->pdata[3] == qs_profile_run(profile, &qs_run_float));
  for (guint i = 0; i < 3; i++)
    g_assert_cmpfloat(((QsRunProfile *)profile->runs->pdata[i])->sqnr_db, >, 25);
  g_assert_cmpuint(qs_profile_run(profile, &qs_run_builtin)->steps->len, <,
                   qs_profile_run(profile, &qs_run_target)->steps->len);

  watch = (Watch){0, 0.1, cancellable};
  g_assert_null(qs_profile(model, config, &options, &job, &error));
  g_assert_error(error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
}

static void
test_calibration_belongs_to_one_file(void)
{
  g_autoptr(QsModel) model = read_example("fashion.fp32.onnx");
  g_autoptr(QsSamples) samples = qs_samples_new_random(model->graph, 2, NULL);
  g_autoptr(QsCalibration) own = qs_calibrate(model, &(QsCalibrationOptions){samples}, NULL, NULL);
  g_autoptr(QsCalibration) foreign = qs_calibration_new("00", 2);
  g_autoptr(QsConfig) config = qs_config_new();

  g_assert_false(qs_needs_calibration(model, config));
  config->default_precision = QS_PRECISION_INT8;
  g_assert_true(qs_needs_calibration(model, config));
  qs_config_set_calibration(config, own);
  g_assert_false(qs_needs_calibration(model, config));
  qs_config_set_calibration(config, foreign);
  g_assert_true(qs_needs_calibration(model, config));
}

static guint
count_errors(QsModel *model, const QsConfig *config)
{
  g_autoptr(GError) error = NULL;
  g_autoptr(QsInspection) inspection = qs_inspect(model, config, NULL, &error);
  guint count = 0;

  /* Opsets before 10 have no INT8, and not every model can leave them. */
  if (config->default_precision == QS_PRECISION_INT8 &&
      g_error_matches(error, QS_ERROR, QS_ERROR_CONFIG))
    return 0;
  g_assert_no_error(error);
  for (guint i = 0; i < inspection->findings->len; i++) {
    const QsFinding *finding = g_ptr_array_index(inspection->findings, i);
    /* That one is about the model's numbers, and no fault of the conversion. */
    count += finding->severity == QS_SEVERITY_ERROR &&
             !g_str_equal(finding->code, "fp16-constant-overflow");
  }
  return count;
}

static void
test_public_models_take_every_default(void)
{
  g_autofree char *folder = qs_test_wild_dir();
  g_autoptr(GDir) dir = folder ? g_dir_open(folder, 0, NULL) : NULL;

  for (const char *name; dir && (name = g_dir_read_name(dir));) {
    if (!g_str_has_suffix(name, ".onnx"))
      continue;
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(QsModel) model = qs_onnx_read(path, NULL, NULL);
    g_autoptr(QsConfig) config = qs_config_new();
    guint n_errors = count_errors(model, config);

    g_test_message("%s", name);
    for (QsPrecision precision = QS_PRECISION_KEEP; precision <= QS_PRECISION_INT8; precision++) {
      config->default_precision = precision;
      qs_config_set_target(config, precision % 2 ? "ort-x64" : "builtin");
      g_assert_cmpuint(count_errors(model, config), <=, n_errors);
    }
  }
}

static gpointer
pick(const GPtrArray *array, GRand *random)
{
  return g_ptr_array_index(array, g_rand_int_range(random, 0, (gint32)array->len));
}

static void
damage(QsGraph *graph, GRand *random)
{
  static const char *const ops[] = {"Add",
                                    "BatchNormalization",
                                    "Clip",
                                    "Concat",
                                    "Conv",
                                    "DequantizeLinear",
                                    "Gather",
                                    "Gemm",
                                    "MatMul",
                                    "MaxPool",
                                    "QuantizeLinear",
                                    "Relu",
                                    "Reshape",
                                    "Shape",
                                    "Slice",
                                    "Split",
                                    "Where",
                                    "Cast",
                                    "Identity",
                                    "Erf"};
  static const char *const names[] = {"axis",       "group", "transB",
                                      "block_size", "to",    "output_dtype"};
  QsNode *node = pick(graph->nodes, random);
  guint slot = (guint)g_rand_int_range(random, 0, 3);

  switch (g_rand_int_range(random, 0, 6)) {
  case 0:
    qs_node_set_op(node, QS_DOMAIN_ONNX, ops[g_rand_int_range(random, 0, G_N_ELEMENTS(ops))]);
    break;
  case 1:
    qs_node_set_input(node, slot, NULL);
    break;
  case 2:
    qs_node_set_attr(node, qs_attr_new_int(names[g_rand_int_range(random, 0, G_N_ELEMENTS(names))],
                                           g_rand_int_range(random, -3, 5)));
    break;
  case 3:
    if (qs_node_output(node, 0) && !qs_node_output(node, 0)->is_output)
      qs_graph_add_output(graph, qs_node_output(node, 0));
    break;
  case 4:
    qs_node_set_output(node, slot, slot ? qs_graph_add_unique_value(graph, "extra", "") : NULL);
    break;
  default:
    qs_node_set_input(node, slot, pick(graph->values, random));
  }
}

/* Any damage gives findings or an error with a message. */
static void
test_damaged_models(void)
{
  g_autoptr(QsModel) quantized = read_example("fashion.qdq-s8.onnx");
  g_autoptr(QsModel) real = read_example("fashion.fp32.onnx");
  g_autoptr(QsSamples) samples = open_samples(real);
  guint n_rounds = g_test_thorough() ? 20000 : 120;
  guint n_refused = 0;

  for (guint seed = 0; seed < n_rounds; seed++) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(QsModel) model =
        qs_model_new("damaged.onnx", qs_graph_copy((seed % 3 ? quantized : real)->graph));
    g_autoptr(QsConfig) config = qs_config_new();
    g_autoptr(GError) error = NULL;

    g_test_message("seed %u", seed);
    for (guint i = 0; i <= seed % 2; i++)
      damage(model->graph, random);
    qs_graph_finish(model->graph);
    config->default_precision = (QsPrecision)g_rand_int_range(random, 0, 4);
    for (const QsTarget *const *target = qs_target_list(); *target; target++) {
      qs_config_set_target(config, (*target)->name);
      g_autoptr(QsInspection) inspection = qs_inspect(model, config, NULL, &error);
      g_assert_true(inspection ? !error : *error->message);
      g_clear_error(&error);
    }

    qs_config_set_target(config, NULL);
    if (config->default_precision == QS_PRECISION_INT8)
      config->default_precision = QS_PRECISION_KEEP;
    QsProfileOptions options = {seed % 5 ? NULL : real, samples, .max_samples = 1, .n_runs = 1};
    g_autoptr(QsProfile) profile = qs_profile(model, config, &options, NULL, &error);
    g_assert_true(profile ? !error : *error->message);
    n_refused += !profile;
  }
  g_assert_cmpuint(n_refused, >, n_rounds / 10);
  g_assert_cmpuint(n_refused, <, n_rounds - n_rounds / 10);
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/pipeline/tensor-view", test_tensor_is_viewed_beside_the_reference);
  g_test_add_func("/pipeline/glance-follows-edits", test_estimate_follows_edits);
  g_test_add_func("/pipeline/earlier-profile-is-timed-anew", test_earlier_profile_is_timed_anew);
  g_test_add_func("/pipeline/glance-with-nothing-to-compare",
                  test_estimate_with_nothing_to_compare);
  g_test_add_func("/profile/progress", test_profile_reports_and_cancels);
  g_test_add_func("/calibrate/hash", test_calibration_belongs_to_one_file);
  g_test_add_func("/inspect/public-models", test_public_models_take_every_default);
  g_test_add_func("/pipeline/damaged", test_damaged_models);
  return g_test_run();
}
