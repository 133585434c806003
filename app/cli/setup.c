#include "app/cli/setup.h"

#include "app/cli/figures.h"
#include "app/cli/outputs.h"
#include "app/cli/repairs.h"
#include "app/cli/terminal.h"
#include "core/analysis/calibration/calibrate.h"
#include "core/analysis/common/configured-model.h"
#include "core/config/config-file.h"
#include "core/formats/atomic-file.h"
#include "core/formats/onnx/onnx.h"
#include "core/formats/paths.h"
#include "core/targets/target.h"

#include <glib/gi18n-lib.h>

static gboolean
load_config(QsSetup *setup, GError **error)
{
  const QsOptions *options = setup->options;
  QsTargetChoice choice;

  setup->config = options->config ? qs_config_read(options->config, error) : qs_config_new();
  if (!setup->config)
    return FALSE;
  if (options->default_precision &&
      !qs_precision_parse(options->default_precision, &setup->config->default_precision))
    return qs_usage_error(error,
                          _("--default takes keep, fp32, fp16, int8 or int8-dynamic, not “%s”."),
                          options->default_precision);

  qs_quant_options_merge(&setup->config->options, &options->quantizer);
  qs_sample_options_merge(&setup->config->samples, &options->samples);
  if (options->target)
    qs_config_set_target(setup->config, options->target);
  if (qs_target_parse(setup->config->target, &choice, error))
    return TRUE;
  if (!options->target)
    g_prefix_error(error, "“%s”: ", options->config);
  return FALSE;
}

static QsModel *
read_model(const QsSetup *setup, const char *path, GError **error)
{
  g_autoptr(QsModel) model = qs_onnx_read(path, setup->job, error);
  for (char **shape = setup->options->shapes; model && shape && *shape; shape++)
    if (!qs_model_fix_shape(model, *shape, error))
      return NULL;
  return g_steal_pointer(&model);
}

static QsSamples *
open_samples(const QsSetup *setup, const char *path, GError **error)
{
  QsSamples *samples = qs_samples_open(path, setup->model->graph, &setup->config->samples, error);
  if (samples && qs_samples_reading(samples))
    qs_print_message("%s: %s", path, qs_samples_reading(samples));
  return samples;
}

static gboolean
load_reference(QsSetup *setup, GError **error)
{
  const QsOptions *options = setup->options;
  const char *path = options->reference ? options->reference : setup->config->reference;
  if (!path)
    return TRUE;

  setup->reference = read_model(setup, path, error);
  if (!setup->reference && !options->reference)
    g_prefix_error(error, _("The reference of “%s”: "), options->config);
  g_autofree char *absolute = qs_path_resolve(".", path);
  qs_config_set_reference(setup->config, absolute, setup->reference);
  return setup->reference != NULL;
}

/* A model without inputs has one sample, which is empty. */
static gboolean
do_without_data(QsSetup *setup, GError **error)
{
  g_autoptr(GPtrArray) feeds = qs_graph_list_feeds(setup->model->graph);
  if (feeds->len > 0)
    return qs_usage_error(error, _("Give the samples with --data."));
  setup->samples = qs_samples_new_random(setup->model->graph, 1, error);
  return setup->samples != NULL;
}

static gboolean
load_inputs(QsSetup *setup, GError **error)
{
  const QsOptions *options = setup->options;

  setup->model = read_model(setup, options->model, error);
  if (!setup->model || !qs_config_check(setup->config, setup->model->graph, error))
    return FALSE;
  if (!load_reference(setup, error))
    return FALSE;
  if (!options->data)
    return !(options->flags & QS_NEEDS_DATA) || do_without_data(setup, error);

  g_autoptr(QsSamples) samples = open_samples(setup, options->data, error);
  if (samples)
    setup->samples = options->labels ? qs_samples_with_labels(samples, options->labels, error)
                                     : qs_samples_ref(samples);
  return setup->samples != NULL;
}

void
qs_print_left_out(const QsCalibration *calibration, const QsSamples *samples)
{
  g_autofree char *text = calibration ? qs_describe_left_out(calibration, samples) : NULL;

  if (text)
    qs_print_message("%s", text);
}

static gboolean
calibrate_afresh(QsSetup *setup, const QsCalibrationOptions *fitting, GError **error)
{
  g_autoptr(QsCalibration) calibration = qs_calibrate(setup->model, fitting, setup->job, error);

  qs_config_set_calibration(setup->config, calibration);
  qs_print_left_out(calibration, fitting->samples);
  return calibration != NULL;
}

static gboolean
calibrate_if_needed(QsSetup *setup, const QsCalibrationOptions *fitting, GError **error)
{
  const QsCalibration *given = setup->config->calibration;

  if (qs_needs_calibration(setup->model, setup->config)) {
    if (!fitting->samples) {
      setup->ranges = QS_RANGES_MISSING;
      return TRUE;
    }
    g_autofree char *cause = qs_explain_missing_ranges(setup->model, setup->config);
    qs_print_message(_("%s Calibrating on “%s”."), cause, setup->options->data);
  }
  if (fitting->samples &&
      !qs_calibrate_if_needed(setup->model, setup->config, fitting, setup->job, error))
    return FALSE;
  if (setup->config->calibration != given) {
    setup->ranges = QS_RANGES_DATA;
    qs_print_left_out(setup->config->calibration, fitting->samples);
  }
  return TRUE;
}

static gboolean
find_ranges(QsSetup *setup, GError **error)
{
  const QsOptions *options = setup->options;
  gboolean judges = (options->flags & (QS_TAKES_MEASURING | QS_TAKES_SEARCHING)) != 0;
  QsCalibrationOptions fitting = {setup->samples, judges, .n_threads = options->n_threads};
  gboolean is_afresh = options->calibration_data != NULL;

  setup->ranges = setup->config->calibration ? QS_RANGES_CONFIG : QS_RANGES_NONE;
  if (is_afresh && !(options->data && qs_is_same_file(options->data, options->calibration_data))) {
    setup->ranges = QS_RANGES_CALIBRATION_DATA;
    fitting.samples = setup->calibration_samples =
        open_samples(setup, options->calibration_data, error);
    fitting.holds_out = FALSE;
    return fitting.samples && calibrate_afresh(setup, &fitting, error);
  }
  /* The search calibrates by itself, on the samples that it does not hold out. */
  if (options->flags & QS_TUNES) {
    if (is_afresh) {
      qs_config_set_calibration(setup->config, NULL);
      setup->ranges = QS_RANGES_NONE;
    }
    return TRUE;
  }
  if (!is_afresh)
    return calibrate_if_needed(setup, &fitting, error);
  setup->ranges = QS_RANGES_DATA;
  return calibrate_afresh(setup, &fitting, error);
}

gboolean
qs_setup_save_glow(const QsSetup *setup, GError **error)
{
  const QsOptions *options = setup->options;
  g_auto(GStrv) warnings = NULL;

  if (options->save_glow && !qs_config_write_glow(setup->config, setup->model->graph,
                                                  options->save_glow, &warnings, error))
    return FALSE;
  for (char **warning = warnings; warning && *warning; warning++)
    qs_print_message("%s: %s", options->save_glow, *warning);
  return TRUE;
}

static gboolean
save_config(const QsSetup *setup, GError **error)
{
  const QsOptions *options = setup->options;

  if (options->save_config && !qs_config_write(setup->config, options->save_config, error))
    return FALSE;
  /* A search has yet to choose its FP16 nodes. */
  return (options->flags & QS_TUNES) || qs_setup_save_glow(setup, error);
}

gboolean
qs_setup_load(QsSetup *setup, const QsOptions *options, const QsJob *job, GError **error)
{
  *setup = (QsSetup){.options = options, .job = job};
  return load_config(setup, error) && qs_check_outputs(options, setup->config, error) &&
         load_inputs(setup, error) && find_ranges(setup, error) && qs_setup_repair(setup, error) &&
         save_config(setup, error);
}

void
qs_setup_clear(QsSetup *setup)
{
  g_clear_pointer(&setup->samples, qs_samples_unref);
  g_clear_pointer(&setup->calibration_samples, qs_samples_unref);
  g_clear_pointer(&setup->config, qs_config_free);
  g_clear_pointer(&setup->reference, qs_model_unref);
  g_clear_pointer(&setup->model, qs_model_unref);
}

gboolean
qs_setup_need_ranges(const QsSetup *setup, GError **error)
{
  if (setup->ranges != QS_RANGES_MISSING)
    return TRUE;
  g_autofree char *cause = qs_explain_missing_ranges(setup->model, setup->config);
  g_set_error(error, QS_ERROR, QS_ERROR_UNCALIBRATED, _("%s Give samples with --calibration-data."),
              cause);
  return FALSE;
}

static void
print_calibration(const QsSetup *setup, gboolean is_profiled)
{
  const QsOptions *options = setup->options;

  if (setup->ranges == QS_RANGES_MISSING) {
    g_autofree char *cause = qs_explain_missing_ranges(setup->model, setup->config);
    qs_print_fact(_("Calibration"),
                  is_profiled ? _("%s The random samples stand in; give --calibration-data.")
                              : _("%s Made-up ranges stand in; give --calibration-data."),
                  cause);
  } else if (setup->ranges != QS_RANGES_NONE) {
    g_autofree char *count = qs_format_samples(setup->config->calibration->n_samples);
    if (setup->ranges == QS_RANGES_CONFIG)
      qs_print_fact(_("Calibration"), _("%s, stored with %s"), count, options->config);
    else
      qs_print_fact(_("Calibration"), _("%s from %s"), count,
                    setup->ranges == QS_RANGES_DATA ? options->data : options->calibration_data);
  }
}

static void
print_setup(const QsSetup *setup, gboolean is_profiled)
{
  const QsModel *model = setup->model;
  guint n_nodes = model->graph->order->len;

  qs_print_fact(
      _("Model"),
      g_dngettext(GETTEXT_PACKAGE, "%s: %u node, opset %lld", "%s: %u nodes, opset %lld", n_nodes),
      model->path, n_nodes, (long long)qs_graph_opset(model->graph, QS_DOMAIN_ONNX));
  print_calibration(setup, is_profiled);
  qs_repairs_print(setup);
  if (setup->options->emulate)
    qs_print_fact(_("Emulating"), _("saturation on AVX2 without VNNI"));
  if (setup->options->save_config)
    qs_print_fact(_("Config"), _("saved as %s"), setup->options->save_config);
}

void
qs_setup_print(const QsSetup *setup)
{
  print_setup(setup, FALSE);
}

void
qs_setup_print_profiled(const QsSetup *setup)
{
  print_setup(setup, TRUE);
}

static void
add_values(JsonBuilder *json, const char *key, const GPtrArray *values)
{
  qs_json_begin_array(json, key);
  for (guint i = 0; i < values->len; i++) {
    const QsValue *value = g_ptr_array_index(values, i);
    qs_json_tensor(json, value->name, &value->type);
  }
  json_builder_end_array(json);
}

void
qs_setup_add_json(const QsSetup *setup, JsonBuilder *json)
{
  static const char *const sources[] = {
      [QS_RANGES_NONE] = "none",
      [QS_RANGES_CONFIG] = "config",
      [QS_RANGES_CALIBRATION_DATA] = "calibration-data",
      [QS_RANGES_DATA] = "data",
      [QS_RANGES_MISSING] = "missing",
  };
  const QsGraph *graph = setup->model->graph;
  g_autoptr(GPtrArray) feeds = qs_graph_list_feeds(graph);
  gboolean has_ranges = setup->ranges != QS_RANGES_NONE && setup->ranges != QS_RANGES_MISSING;
  const QsCalibration *calibration = has_ranges ? setup->config->calibration : NULL;

  qs_json_begin_object(json, "model");
  qs_json_string(json, "path", setup->model->path);
  qs_json_string(json, "producer", setup->model->producer);
  qs_json_integer(json, "opset", qs_graph_opset(graph, QS_DOMAIN_ONNX));
  qs_json_integer(json, "nodes", graph->order->len);
  add_values(json, "inputs", feeds);
  add_values(json, "outputs", graph->outputs);
  json_builder_end_object(json);

  qs_json_begin_object(json, "calibration");
  qs_json_string(json, "source", sources[setup->ranges]);
  qs_json_integer(json, "samples", calibration ? calibration->n_samples : 0);
  json_builder_end_object(json);
  qs_json_begin_array(json, "outlier_samples");
  for (guint i = 0; calibration && i < calibration->left_out->len; i++)
    qs_json_count(json, NULL, g_array_index(calibration->left_out, guint, i));
  json_builder_end_array(json);
  qs_json_begin_array(json, "rejected_options");
  for (QsAutoOption option = 0; calibration && option < QS_N_AUTO_OPTIONS; option++)
    if (calibration->rejects[option])
      qs_json_string(json, NULL, qs_auto_option_name(option));
  json_builder_end_array(json);
  qs_json_count(json, "repairs", setup->config->repairs->len);
}

QsInspection *
qs_setup_inspect(const QsSetup *setup, guint max_samples, GError **error)
{
  QsInspectData data = {setup->samples, max_samples, setup->options->n_threads};

  return qs_inspect_with_data(setup->model, setup->config, setup->samples ? &data : NULL,
                              setup->job, error);
}

QsProfile *
qs_setup_profile(const QsSetup *setup, GError **error)
{
  const QsOptions *options = setup->options;
  const QsProfileOptions profiling = {
      .reference = setup->reference,
      .samples = setup->samples,
      .max_samples = options->n_samples,
      .n_runs = options->n_runs,
      .n_threads = options->n_threads,
      .emulate_saturation = options->emulate != NULL,
  };

  return qs_profile(setup->model, setup->config, &profiling, setup->job, error);
}
