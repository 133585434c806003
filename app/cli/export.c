#include "core/analysis/export.h"
#include "app/cli/command.h"
#include "app/cli/figures.h"
#include "app/cli/findings.h"
#include "app/cli/repairs.h"
#include "app/cli/terminal.h"

#include <glib/gi18n-lib.h>
#include <glib/gstdio.h>

static gboolean
check_options(const QsOptions *options, GError **error)
{
  QsExportForm form;

  return !options->form || qs_export_form_parse(options->form, &form, error);
}

static gboolean
write_model(const QsSetup *setup, const char *path, GError **error)
{
  QsExportForm form;

  if (!setup->options->form)
    return qs_export(setup->model, setup->config, path, setup->job, error);
  return qs_export_form_parse(setup->options->form, &form, error) &&
         qs_export_as(setup->model, setup->config, form, path, setup->job, error);
}

static guint64
count_bytes(const char *path)
{
  GStatBuf status;

  return g_stat(path, &status) == 0 ? status.st_size : 0;
}

static void
print_json(const QsSetup *setup, const QsConfigOutcome *outcome)
{
  g_autoptr(JsonBuilder) json = qs_json_new();

  qs_setup_add_json(setup, json);
  qs_json_string(json, "output", setup->options->output);
  qs_json_count(json, "bytes", count_bytes(setup->options->output));
  qs_json_layers(json, &outcome->layers);
  qs_findings_add_json(setup->model->graph, outcome->findings, NULL, json);
  qs_repairs_add_json(setup, json);
  qs_json_print(json);
}

static void
print_text(const QsSetup *setup, const QsConfigOutcome *outcome)
{
  g_autofree char *size = g_format_size(count_bytes(setup->options->output));
  g_autofree char *layers = qs_format_layers(&outcome->layers);

  qs_setup_print(setup);
  if (*layers)
    qs_print_fact(_("Layers"), "%s", layers);
  qs_print_fact(_("Wrote"), "%s (%s)", setup->options->output, size);
  qs_findings_print(setup->model->graph, outcome->findings, setup->options->all);
}

static QsExitStatus
export_model(const QsSetup *setup, GError **error)
{
  g_autoptr(QsConfigOutcome) outcome = NULL;

  /* The export may replace the file that the weights are read from, so it comes last. */
  if (!qs_setup_need_ranges(setup, error) ||
      !(outcome = qs_find_config_outcome(setup->model, setup->config, error)) ||
      !write_model(setup, setup->options->output, error))
    return QS_EXIT_BAD_INPUT;
  (setup->options->json ? print_json : print_text)(setup, outcome);
  return QS_EXIT_OK;
}

const QsCommand qs_command_export = {
    .usage = {"export", N_("MODEL -o OUT.onnx"),
              N_("Write the model, with its precisions, as standard ONNX"),
              QS_TAKES_OUTPUT | QS_WRITES_MODEL | QS_TAKES_ALL},
    .check = check_options,
    .run = export_model,
};
