#include "app/cli/saturation.h"

#include "app/cli/terminal.h"
#include "core/analysis/saturation.h"

#include <glib/gi18n-lib.h>

static gboolean
is_counted(const QsOptions *options)
{
  return (options->flags & QS_WRITES_MODEL) && (options->repair || options->saturation);
}

static gboolean
count_nodes(const QsSetup *setup, guint *count, GError **error)
{
  return !is_counted(setup->options) ||
         qs_count_saturating_nodes(setup->model, setup->config, count, setup->job, error);
}

gboolean
qs_setup_count_saturation(QsSetup *setup, GError **error)
{
  return count_nodes(setup, &setup->n_saturating_before, error);
}

gboolean
qs_setup_cure_saturation(QsSetup *setup, GError **error)
{
  const QsOptions *options = setup->options;

  if (options->saturation) {
    QsInspectData data = {setup->samples, 0, options->n_threads};
    QsSaturationCure cure =
        g_str_equal(options->saturation, "uint8") ? QS_CURE_UINT8 : QS_CURE_RESCALE;
    QsConfig *cured =
        qs_cure_saturation(setup->model, setup->config, cure, setup->samples ? &data : NULL,
                           &setup->n_cures, setup->job, error);
    if (!cured)
      return FALSE;
    qs_config_free(setup->config);
    setup->config = cured;
    setup->n_repairs_added += setup->n_cures;
  }
  return count_nodes(setup, &setup->n_saturating, error);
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
qs_saturation_print(const QsSetup *setup)
{
  if (setup->options->saturation)
    qs_print_fact(_("Saturation"),
                  g_dngettext(GETTEXT_PACKAGE, "%u tensor cured; nodes that still can saturate: %u",
                              "%u tensors cured; nodes that still can saturate: %u",
                              setup->n_cures),
                  setup->n_cures, setup->n_saturating);
  else if (setup->n_saturating > 0)
    print_advice(setup);
}

void
qs_saturation_add_json(const QsSetup *setup, JsonBuilder *json)
{
  if (!is_counted(setup->options)) {
    qs_json_string(json, "saturation", NULL);
    return;
  }
  qs_json_begin_object(json, "saturation");
  qs_json_count(json, "nodes_before", setup->n_saturating_before);
  qs_json_count(json, "nodes", setup->n_saturating);
  qs_json_count(json, "cured", setup->n_cures);
  json_builder_end_object(json);
}
