/* What the command line cannot show of the quantizer. Under the sanitizers, this also looks for
 * memory errors in each method and option. */
#include "tests/support/builder.h"

#include "core/analysis/calibration/calibrate.h"
#include "core/analysis/common/configured-model.h"
#include "core/formats/onnx/onnx.h"
#include "core/graph/ops.h"
#include "core/graph/qdq.h"

#define LAST_LAYER "logits"

static QsModel *
read_example(const char *name)
{
  g_autofree char *path = qs_test_example_path(name);
  QsModel *model = qs_onnx_read(path, NULL, NULL);

  g_assert_nonnull(model);
  return model;
}

static QsConfig *
make_calibrated_config(const QsModel *model, QsPrecision precision)
{
  g_autoptr(QsSamples) samples = qs_samples_new_random(model->graph, 2, NULL);
  g_autoptr(QsCalibration) calibration =
      qs_calibrate(model, &(QsCalibrationOptions){samples}, NULL, NULL);
  QsConfig *config = qs_config_new();

  g_assert_nonnull(calibration);
  qs_config_set_calibration(config, calibration);
  config->default_precision = precision;
  return config;
}

static QsConfigured *
apply(const QsModel *model, const QsConfig *config)
{
  g_autoptr(GError) error = NULL;
  QsConfigured *configured = qs_model_apply_calibrated(model, config, NULL, &error);

  g_assert_no_error(error);
  return configured;
}

/* Returns: (nullable) */
static QsTensor *
find_weights(const QsConfigured *configured, const QsNode *layer)
{
  if (!qs_node_is_layer(layer))
    return NULL;
  return qs_value_data(
      qs_value_skip_qdq(qs_node_input(qs_graph_node(configured->graph, layer->handle), 1)));
}

static void
test_an_edit_keeps_the_other_weights(gconstpointer precision)
{
  g_autoptr(QsModel) model = read_example("fashion.fp32.onnx");
  g_autoptr(QsConfig) config = make_calibrated_config(model, GPOINTER_TO_INT(precision));
  g_autoptr(QsConfigured) before = apply(model, config);
  guint n_shared = 0, n_changed = 0;

  qs_config_set_node(config, LAST_LAYER, QS_PRECISION_FP32);
  g_autoptr(QsConfigured) after = apply(model, config);
  QS_FOR_EACH_NODE (node, model->graph) {
    const QsTensor *weights = find_weights(before, node);
    n_shared += weights && weights == find_weights(after, node);
    n_changed += weights != find_weights(after, node);
  }
  g_assert_cmpuint(n_shared, ==, 12);
  g_assert_cmpuint(n_changed, ==, 1);
}

/* What earlier configs left in the memo must never show in a later one. */
static void
test_options_do_not_leak_between_configs(void)
{
  static const QsQuantOptions choices[] = {
      {.method = QS_METHOD_MINMAX},
      {.method = QS_METHOD_ENTROPY},
      {.percentile = 99},
      {.per_channel = QS_SWITCH_OFF},
      {.bias_correction = QS_SWITCH_OFF},
      {.equalization = QS_SWITCH_ON},
      {.equalization = QS_SWITCH_OFF},
      {.smoothing = 0.5},
  };
  g_autoptr(QsModel) model = read_example("fashion.fp32.onnx");
  g_autoptr(QsConfig) used = make_calibrated_config(model, QS_PRECISION_INT8);

  for (guint i = 0; i < G_N_ELEMENTS(choices); i++) {
    g_autoptr(QsConfig) fresh = make_calibrated_config(model, QS_PRECISION_INT8);
    used->options = fresh->options = choices[i];
    g_autoptr(QsConfigured) actual = apply(model, used);
    g_autoptr(QsConfigured) expected = apply(model, fresh);

    g_assert_cmpuint(actual->graph->values->len, ==, expected->graph->values->len);
    for (QsHandle j = 0; j < expected->graph->values->len; j++) {
      const QsTensor *tensor = qs_graph_value(expected->graph, j)->initializer;
      g_assert_true(!tensor ||
                    qs_tensor_equal(tensor, qs_graph_value(actual->graph, j)->initializer));
    }
  }
}

static void
test_raised_layers_get_the_references_weights(void)
{
  g_autoptr(QsModel) reference = read_example("fashion.fp32.onnx");
  g_autoptr(QsModel) model = read_example("fashion.qdq-s8.onnx");
  g_autoptr(QsConfig) config = qs_config_new();
  guint n_layers = 0;

  config->default_precision = QS_PRECISION_FP32;
  qs_config_set_reference(config, reference->path, reference);
  g_autoptr(QsConfigured) configured = apply(model, config);
  QS_FOR_EACH_NODE (node, model->graph) {
    const QsTensor *weights = find_weights(configured, node);
    QS_FOR_EACH_NODE (original, reference->graph)
      if (weights && g_str_equal(original->name, node->name)) {
        g_assert_true(qs_tensor_equal(weights, qs_value_data(qs_node_input(original, 1))));
        n_layers++;
      }
  }
  g_assert_cmpuint(n_layers, ==, 13);
}

int
main(int argc, char **argv)
{
  static const QsPrecision precisions[] = {QS_PRECISION_FP16, QS_PRECISION_INT8,
                                           QS_PRECISION_DYNAMIC};

  g_test_init(&argc, &argv, NULL);
  for (guint i = 0; i < G_N_ELEMENTS(precisions); i++) {
    g_autofree char *path = g_strconcat("/quantizer/edit/", qs_precision_name(precisions[i]), NULL);
    g_test_add_data_func(path, GINT_TO_POINTER(precisions[i]),
                         test_an_edit_keeps_the_other_weights);
  }
  g_test_add_func("/quantizer/options", test_options_do_not_leak_between_configs);
  g_test_add_func("/quantizer/reference", test_raised_layers_get_the_references_weights);
  return g_test_run();
}
