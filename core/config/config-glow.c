/* A config as Glow's list of FP16 nodes, and what that list leaves out. */
#include "core/config/config-private.h"

#include <glib/gi18n-lib.h>

typedef struct {
  guint count;
  const char *first; /* a node's id */
} Unlisted;

static void
warn_of_settings(const QsConfig *config, gboolean has_options, GPtrArray *warnings)
{
  const QsSampleOptions no_samples = {.ignores_model = config->samples.ignores_model};
  const struct {
    const char *key;
    gboolean is_set;
  } settings[] = {
      {"target", config->target != NULL},
      {"reference", config->reference != NULL},
      {"calibration", config->calibration != NULL},
      {"quantizer", has_options},
      {"samples", !qs_sample_options_equal(&config->samples, &no_samples)},
      {"boxes", config->judging.boxes != NULL},
      {"judge", config->judging.outputs != NULL},
      {"budget", config->judging.budgets != NULL},
      {"repairs", config->repairs->len > 0},
  };
  g_autoptr(GString) keys = g_string_new(NULL);

  for (gsize i = 0; i < G_N_ELEMENTS(settings); i++)
    if (settings[i].is_set)
      g_string_append_printf(keys, "%s%s", keys->len > 0 ? ", " : "", settings[i].key);
  if (keys->len > 0)
    g_ptr_array_add(warnings, g_strdup_printf(_("Glow’s form has no place for these settings: %s."),
                                              keys->str));
}

gboolean
qs_config_write_glow(const QsConfig *config, const QsGraph *graph, const char *path,
                     GStrv *warnings, GError **error)
{
  g_autoptr(QsConfig) listed = qs_config_new();
  g_autoptr(GPtrArray) sentences = g_ptr_array_new_with_free_func(g_free);
  Unlisted unlisted[QS_N_PRECISIONS] = {0};
  gboolean has_options = FALSE;

  QS_FOR_EACH_NODE (node, graph) {
    if (!qs_node_accepts_choice(node))
      continue;
    QsPrecision precision = qs_config_resolve(config, node, NULL);
    QsQuantOptions options = qs_config_resolve_options(config, node);
    has_options |= !qs_quant_options_are_unset(&options);
    if (precision == QS_PRECISION_FP16)
      qs_config_set_node(listed, node->id, precision);
    else if (unlisted[precision].count++ == 0)
      unlisted[precision].first = node->id;
  }

  QsPrecision rest = config->default_precision == QS_PRECISION_FP16 ? QS_PRECISION_KEEP
                                                                    : config->default_precision;
  if (rest != QS_PRECISION_KEEP)
    g_ptr_array_add(sentences,
                    g_strdup_printf(_("Glow’s form has no default. Read it with “--default %s”."),
                                    qs_precision_name(rest)));
  for (QsPrecision precision = 0; precision < G_N_ELEMENTS(unlisted); precision++) {
    guint count = unlisted[precision].count;
    if (count > 0 && precision != rest)
      g_ptr_array_add(
          sentences,
          g_strdup_printf(
              g_dngettext(
                  GETTEXT_PACKAGE, "Glow’s form lists only FP16, so %u node loses its “%s”: “%s”.",
                  "Glow’s form lists only FP16, so %u nodes lose their “%s”, the first being “%s”.",
                  count),
              count, qs_precision_name(precision), unlisted[precision].first));
  }
  warn_of_settings(config, has_options, sentences);

  if (!qs_config_write_list(listed, path, error))
    return FALSE;
  g_ptr_array_add(sentences, NULL);
  *warnings = (GStrv)g_ptr_array_steal(sentences, NULL);
  return TRUE;
}
