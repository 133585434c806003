#include "core/analysis/run.h"
#include "app/cli/command.h"
#include "app/cli/table.h"
#include "app/cli/terminal.h"
#include "app/view/format.h"

#include <glib/gi18n-lib.h>

static void
print_text(const QsSetup *setup, const QsRunReport *report)
{
  g_autofree char *count = qs_format_samples(report->n_samples);
  g_autoptr(QsTable) table = qs_table_new("ll", _("One sample"), _("Name"));

  qs_setup_print(setup, NULL);
  qs_print_fact(_("Target"), "%s", report->target);
  if (qs_options_name_engine(setup->options))
    qs_print_engine(&report->engine, MAX(setup->project.n_threads, 1));
  qs_print_fact(_("Ran"), _("%s from %s, %.3f ms each"), count,
                setup->options->data ? setup->options->data : _("no data"), report->mean_ms);
  qs_print_fact(_("Wrote"), "%s", setup->options->output);
  for (guint i = 0; i < report->outputs->len; i++) {
    const QsRunOutput *output = g_ptr_array_index(report->outputs, i);
    g_autofree char *type = qs_type_to_string(&output->type);
    qs_table_add(table, "%s", type);
    if (output->is_apart)
      qs_table_add(table, _("%s/0 to %s/%u, since the shapes differ"), output->name, output->name,
                   report->n_samples - 1);
    else
      qs_table_add(table, "%s", output->name);
  }
  qs_print_heading(_("Outputs"));
  qs_table_print(table);
}

static void
print_json(const QsSetup *setup, const QsRunReport *report)
{
  g_autoptr(JsonBuilder) json = qs_json_new();

  qs_json_string(json, "target", report->target);
  qs_setup_add_json(setup, json);
  qs_json_engine(json, &report->engine);
  qs_json_string(json, "emulate", setup->options->emulate);
  qs_json_string(json, "output", setup->options->output);
  qs_json_count(json, "samples", report->n_samples);
  qs_json_boolean(json, "stacked", qs_samples_are_stacked(setup->project.samples));
  qs_json_number(json, "latency_ms", report->mean_ms);
  qs_json_number(json, "median_ms", report->median_ms);
  qs_json_begin_array(json, "outputs");
  for (guint i = 0; i < report->outputs->len; i++) {
    const QsRunOutput *output = g_ptr_array_index(report->outputs, i);
    qs_json_tensor(json, output->name, &output->type);
  }
  json_builder_end_array(json);
  qs_json_begin_array(json, "outputs_apart");
  for (guint i = 0; i < report->outputs->len; i++) {
    const QsRunOutput *output = g_ptr_array_index(report->outputs, i);
    if (output->is_apart)
      qs_json_string(json, NULL, output->name);
  }
  json_builder_end_array(json);
  qs_json_print(json);
}

static gboolean
check_options(const QsOptions *options, GError **error)
{
  if (!qs_options_name_engine(options) ||
      qs_engine_kind_find(options->engine) == &qs_engine_builtin ||
      (!options->no_fuse && !options->emulate))
    return TRUE;
  qs_usage_error(error, _("%s works only on Quantscope’s own kernels, so it takes no engine."),
                 options->no_fuse ? "--no-fuse" : "--emulate");
  return FALSE;
}

static QsExitStatus
run(const QsSetup *setup, GError **error)
{
  const QsOptions *options = setup->options;
  const QsRunOptions run_options = {
      .target = options->target,
      .unfused = options->no_fuse,
      .n_threads = options->n_threads,
      .emulate_saturation = options->emulate != NULL,
      .engine = qs_options_name_engine(options) ? setup->project.engine : NULL,
  };
  g_autoptr(QsRunReport) report =
      qs_run(setup->project.model, setup->project.config, setup->project.samples, &run_options,
             options->output, setup->job, error);
  if (!report)
    return QS_EXIT_BAD_INPUT;
  (options->json ? print_json : print_text)(setup, report);
  return QS_EXIT_OK;
}

const QsCommand qs_command_run = {
    .usage = {"run", N_("MODEL --data PATH -o OUT.npz"),
              N_("Run the model on samples, and save its outputs"),
              QS_TAKES_OUTPUT | QS_TAKES_NO_FUSE | QS_TAKES_EMULATE | QS_NEEDS_DATA |
                  QS_TAKES_ENGINE},
    .check = check_options,
    .run = run,
};
