#include "app/cli/repairs.h"

#include "app/cli/terminal.h"
#include "core/analysis/repair.h"
#include "core/analysis/saturation.h"
#include "core/passes/target.h"

#include <glib/gi18n-lib.h>

static gboolean
asks_for_repairs(const QsOptions *options)
{
  return options->repair || options->saturation || options->accepted;
}

static gboolean
exports_repairs(const QsOptions *options)
{
  return (options->flags & QS_WRITES_MODEL) && asks_for_repairs(options);
}

/* @config: (nullable) (transfer full): NULL after a failure */
static gboolean
take_config(QsSetup *setup, QsConfig *config)
{
  if (!config)
    return FALSE;
  setup->n_repairs_added += config->repairs->len - setup->config->repairs->len;
  qs_config_free(setup->config);
  setup->config = config;
  return TRUE;
}

static gboolean
accept_repair(QsSetup *setup, const char *request, const QsInspectData *data, GError **error)
{
  g_auto(GStrv) parts = g_strsplit(request, "=", 2);

  if (!parts[0])
    return qs_usage_error(error, _("--accept takes the name of a repair."));
  return take_config(setup, qs_repair_accept(setup->model, setup->config, parts[0], parts[1], data,
                                             setup->job, error));
}

static gboolean
cure_saturation(QsSetup *setup, const QsInspectData *data, GError **error)
{
  QsSaturationCure cure =
      g_str_equal(setup->options->saturation, "uint8") ? QS_CURE_UINT8 : QS_CURE_RESCALE;
  QsTargetChoice target;

  if (!qs_target_parse(setup->config->target, &target, error))
    return FALSE;
  if (!target.target->saturates)
    return qs_usage_error(error, _("Nothing saturates with the target %s. Add --target %s."),
                          target.target->name, qs_target_ort_x64.name);
  return take_config(setup, qs_cure_saturation(setup->model, setup->config, cure, data,
                                               &setup->n_cures, setup->job, error));
}

static gboolean
count_what_is_left(QsSetup *setup, GError **error)
{
  g_autoptr(QsInspection) inspection = qs_inspect(setup->model, setup->config, setup->job, error);

  for (guint i = 0; inspection && i < inspection->findings->len; i++)
    setup->n_errors_left +=
        ((QsFinding *)g_ptr_array_index(inspection->findings, i))->severity == QS_SEVERITY_ERROR;
  return inspection && qs_count_saturating_nodes(setup->model, setup->config, &setup->n_saturating,
                                                 setup->job, error);
}

gboolean
qs_setup_repair(QsSetup *setup, GError **error)
{
  const QsOptions *options = setup->options;
  const QsInspectData samples = {setup->samples, 0, options->n_threads};
  const QsInspectData *data = setup->samples ? &samples : NULL;

  if (exports_repairs(options) &&
      !qs_count_saturating_nodes(setup->model, setup->config, &setup->n_saturating_before,
                                 setup->job, error))
    return FALSE;
  for (char **request = options->accepted; request && *request; request++)
    if (!accept_repair(setup, *request, data, error))
      return FALSE;
  return (!options->repair || take_config(setup, qs_repair_all(setup->model, setup->config, NULL,
                                                               setup->job, error))) &&
         (!options->saturation || cure_saturation(setup, data, error)) &&
         (!exports_repairs(options) || count_what_is_left(setup, error));
}

static void
print_advice(const QsSetup *setup)
{
  guint count = setup->n_saturating;
  g_autoptr(GString) text = g_string_new(NULL);

  g_string_printf(text,
                  g_dngettext(GETTEXT_PACKAGE, "%u node can saturate on AVX2 without VNNI",
                              "%u nodes can saturate on AVX2 without VNNI", count),
                  count);
  if (count > setup->n_saturating_before)
    g_string_append_printf(text, _(", %u more than before the repairs"),
                           count - setup->n_saturating_before);
  qs_print_fact(_("Saturation"),
                _("%s. Add --saturation uint8 (same values, slower) or --saturation rescale (same "
                  "speed, lossy); with --data, only the nodes that do saturate change."),
                text->str);
}

void
qs_repairs_print(const QsSetup *setup)
{
  if (asks_for_repairs(setup->options) || setup->config->repairs->len > 0)
    qs_print_fact(_("Repairs"), _("%u in all, %u added now"), setup->config->repairs->len,
                  setup->n_repairs_added);
  if (setup->options->saturation)
    qs_print_fact(_("Saturation"),
                  g_dngettext(GETTEXT_PACKAGE, "%u tensor cured; nodes that still can saturate: %u",
                              "%u tensors cured; nodes that still can saturate: %u",
                              setup->n_cures),
                  setup->n_cures, setup->n_saturating);
  else if (setup->n_saturating > 0)
    print_advice(setup);
  if (setup->n_errors_left > 0)
    qs_print_fact(
        _("Errors"),
        g_dngettext(GETTEXT_PACKAGE,
                    "%u is left. “inspect” explains it; --accept takes a lossy repair.",
                    "%u are left. “inspect” explains them; --accept takes a lossy repair.",
                    setup->n_errors_left),
        setup->n_errors_left);
}

void
qs_repairs_add_json(const QsSetup *setup, JsonBuilder *json)
{
  if (!exports_repairs(setup->options)) {
    qs_json_string(json, "saturation", NULL);
    return;
  }
  qs_json_count(json, "errors_left", setup->n_errors_left);
  qs_json_begin_object(json, "saturation");
  qs_json_count(json, "nodes_before", setup->n_saturating_before);
  qs_json_count(json, "nodes", setup->n_saturating);
  qs_json_count(json, "cured", setup->n_cures);
  json_builder_end_object(json);
}
