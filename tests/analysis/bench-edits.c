/* For tools/bench. Usage: bench-edits MODEL SAMPLES PRECISION
 * Starts with every node in PRECISION, sets one layer after another to FP32, and prints the seconds
 * until each edit's accuracy and latency are known. */
#include "core/analysis/calibration/calibrate.h"
#include "core/analysis/inspect/inspect.h"
#include "core/analysis/profile/quick-estimate.h"
#include "core/engines/timing.h"
#include "core/formats/onnx/onnx.h"
#include "core/graph/ops.h"

#define LAYERS_PER_EDIT 10

static gboolean
time_edits(QsModel *model, QsSamples *samples, QsConfig *config, GError **error)
{
  g_autoptr(QsEstimator) estimator =
      qs_estimator_new(model, &(QsProfileOptions){.samples = samples, .n_threads = 1}, NULL, error);
  QsQuickEstimate estimate;
  guint n_layers = 0;

  if (!estimator || !qs_estimator_measure(estimator, config, &estimate, NULL, error))
    return FALSE;
  QS_FOR_EACH_NODE (node, model->graph) {
    if (!qs_node_is_layer(node) || n_layers++ % LAYERS_PER_EDIT != 0)
      continue;

    double start = qs_now_ms();
    qs_config_set_node(config, node->id, QS_PRECISION_FP32);
    g_autoptr(QsInspection) inspection = qs_inspect(model, config, NULL, error);
    if (!inspection || !qs_estimator_measure(estimator, config, &estimate, NULL, error))
      return FALSE;
    g_print("%.3f\n", (qs_now_ms() - start) / 1e3);
  }
  return TRUE;
}

static gboolean
run(char **arguments, GError **error)
{
  g_autoptr(QsConfig) config = qs_config_new();
  g_autoptr(QsModel) model = qs_onnx_read(arguments[1], NULL, error);
  g_autoptr(QsSamples) samples =
      model ? qs_samples_open(arguments[2], model->graph, NULL, error) : NULL;

  if (!samples || !qs_precision_parse(arguments[3], &config->default_precision))
    return FALSE;
  if (qs_needs_calibration(model, config)) {
    g_autoptr(QsCalibration) calibration =
        qs_calibrate(model, &(QsCalibrationOptions){samples}, NULL, error);
    if (!calibration)
      return FALSE;
    qs_config_set_calibration(config, calibration);
  }
  return time_edits(model, samples, config, error);
}

int
main(int argc, char **argv)
{
  g_autoptr(GError) error = NULL;

  if (argc == 4 && run(argv, &error))
    return 0;
  g_printerr("%s\n", error ? error->message : "Usage: bench-edits MODEL SAMPLES PRECISION");
  return 2;
}
