#include "app/cli/repairs.h"

#include "app/cli/terminal.h"
#include "core/analysis/repair.h"
#include "core/analysis/saturation.h"
#include "core/targets/target.h"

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
repair_as_asked(QsSetup *setup, const QsInspectData *data, GError **error)
{
  const QsOptions *options = setup->options;
  QsSaturationCure cure = !options->saturation                        ? QS_CURE_AUTO
                          : g_str_equal(options->saturation, "uint8") ? QS_CURE_UINT8
                                                                      : QS_CURE_RESCALE;
  QsTargetChoice target;

  if (!options->repair && !options->saturation)
    return TRUE;
  if (!qs_target_parse(setup->config->target, &target, error))
    return FALSE;
  if (options->saturation && !target.target->saturates)
    return qs_usage_error(error, _("Nothing saturates with the target %s. Add --target %s."),
                          target.target->name, qs_target_ort_x64.name);
  return take_config(
      setup, (options->repair ? qs_repair_and_cure : qs_cure_saturation)(
                 setup->model, setup->config, cure, data, &setup->cures, setup->job, error));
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
  return repair_as_asked(setup, &samples, error) &&
         (!exports_repairs(options) || count_what_is_left(setup, error));
}

static guint
count_cures(const QsSetup *setup)
{
  return setup->cures.n_rescaled + setup->cures.n_exact;
}

static void
print_saturation(const QsSetup *setup)
{
  guint n_left = setup->n_saturating;

  if (count_cures(setup) > 0) {
    g_autofree char *cures = qs_cure_report_describe(&setup->cures);
    qs_print_fact(_("Saturation"), "%s", cures);
  }
  if (n_left > 0)
    qs_print_fact(_("Saturation"),
                  g_dngettext(GETTEXT_PACKAGE, "%u node can saturate on AVX2 without VNNI. %s",
                              "%u nodes can saturate on AVX2 without VNNI. %s", n_left),
                  n_left,
                  setup->options->repair || setup->options->saturation
                      ? _("No repair reaches that far.")
                      : _("--repair cures that."));
}

void
qs_repairs_print(const QsSetup *setup)
{
  if (asks_for_repairs(setup->options) || setup->config->repairs->len > 0)
    qs_print_fact(_("Repairs"), _("%u in all, %u added now"), setup->config->repairs->len,
                  setup->n_repairs_added);
  print_saturation(setup);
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
  qs_json_count(json, "cured", count_cures(setup));
  qs_json_count(json, "rescaled", setup->cures.n_rescaled);
  qs_json_count(json, "exact", setup->cures.n_exact);
  qs_json_number(json, "loss_db", setup->cures.loss_db);
  qs_json_string(json, "loss_from",
                 setup->cures.n_rescaled ? qs_loss_source_name(setup->cures.loss_source) : NULL);
  json_builder_end_object(json);
}
