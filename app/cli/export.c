#include "core/analysis/export.h"
#include "app/cli/command.h"
#include "app/cli/repairs.h"
#include "app/cli/terminal.h"

#include <glib/gi18n-lib.h>
#include <glib/gstdio.h>

static gboolean
write_model(const QsSetup *setup, const char *path, GError **error)
{
  QsExportForm form;

  if (!setup->options->form)
    return qs_export(setup->model, setup->config, path, setup->job, error);
  return qs_export_form_parse(setup->options->form, &form, error) &&
         qs_export_as(setup->model, setup->config, form, path, setup->job, error);
}

static QsExitStatus
export_model(const QsSetup *setup, GError **error)
{
  const char *path = setup->options->output;
  if (!qs_setup_need_ranges(setup, error) || !write_model(setup, path, error))
    return QS_EXIT_BAD_INPUT;

  GStatBuf status;
  guint64 n_bytes = g_stat(path, &status) == 0 ? status.st_size : 0;
  if (setup->options->json) {
    g_autoptr(JsonBuilder) json = qs_json_new();
    qs_setup_add_json(setup, json);
    qs_json_string(json, "output", path);
    qs_json_count(json, "bytes", n_bytes);
    qs_repairs_add_json(setup, json);
    qs_json_print(json);
  } else {
    g_autofree char *size = g_format_size(n_bytes);
    qs_setup_print(setup);
    qs_print_fact(_("Wrote"), "%s (%s)", path, size);
  }
  return QS_EXIT_OK;
}

const QsCommand qs_command_export = {
    .usage = {"export", N_("MODEL -o OUT.onnx"),
              N_("Write the model, with its precisions, as standard ONNX"),
              QS_TAKES_OUTPUT | QS_WRITES_MODEL},
    .run = export_model,
};
