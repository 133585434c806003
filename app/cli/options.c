#include "app/cli/options.h"

#include <glib/gi18n-lib.h>

#define MAX_THREADS 1024
#define MAX_RUNS 100000
#define ABSENT G_MININT

/* GLib converts a string from the locale's character set, and a file name not at all. */
#define TEXT G_OPTION_ARG_FILENAME

gboolean
qs_usage_error(GError **error, const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  g_propagate_error(
      error, g_error_new_valist(G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, format, arguments));
  va_end(arguments);
  return FALSE;
}

static void
add_entries(GOptionContext *context, QsOptions *o, GStrv *models)
{
  const struct {
    QsOptionFlags only;
    GOptionEntry entry;
  } table[] = {
      {QS_TAKES_OUTPUT, {"output", 'o', 0, TEXT, &o->output, N_("The file to write"), N_("FILE")}},
      {QS_WRITES_MODEL,
       {"form", 0, 0, TEXT, &o->form, N_("How quantized operators are written"),
        "keep|qdq|operators|target"}},
      {QS_WRITES_MODEL,
       {"saturation", 0, 0, TEXT, &o->saturation, N_("Cure the nodes that saturate on AVX2"),
        "uint8|rescale"}},
      {QS_TAKES_EMULATE,
       {"emulate", 0, 0, TEXT, &o->emulate, N_("Reproduce a fault of ONNX Runtime"),
        "avx2-saturation"}},
      {0,
       {"data", 0, 0, TEXT, &o->data,
        N_("Samples: an .npz, an .npy, or a folder of those or of images"), N_("PATH")}},
      {QS_TAKES_LABELS,
       {"labels", 0, 0, TEXT, &o->labels,
        N_("Their classes: an .npy, a text file, or their folder"), N_("PATH")}},
      {0,
       {"reference", 0, 0, TEXT, &o->reference, N_("The float model, for accuracy and weights"),
        N_("MODEL")}},
      {QS_TAKES_MEASURING,
       {"samples", 0, 0, G_OPTION_ARG_INT, &o->n_samples,
        N_("Measure accuracy on the first N samples"), "N"}},
      {QS_TAKES_MEASURING,
       {"runs", 0, 0, G_OPTION_ARG_INT, &o->n_runs, N_("Time N runs of each kind"), "N"}},
      {QS_TAKES_PROFILE_FILES,
       {"trace", 0, 0, TEXT, &o->trace, N_("Write the steps as a trace for Perfetto"), N_("FILE")}},
      {QS_TAKES_PROFILE_FILES,
       {"csv", 0, 0, TEXT, &o->csv, N_("Write the table of nodes as CSV"), N_("FILE")}},
      {QS_TAKES_PROFILE_FILES,
       {"ort-profile", 0, 0, TEXT, &o->ort_profile, N_("Show ONNX Runtime’s own times beside ours"),
        N_("FILE")}},
      {QS_TAKES_FAIL_ON,
       {"fail-on", 0, 0, TEXT, &o->fail_on, N_("Exit with 1 on a finding this severe"),
        "error|warning"}},
      {QS_TAKES_NO_FUSE,
       {"no-fuse", 0, 0, G_OPTION_ARG_NONE, &o->no_fuse, N_("Run every node as it is"), NULL}},
      {QS_TUNES, {"min-sqnr", 0, 0, TEXT, &o->min_sqnr, N_("Budget: the outputs’ SQNR"), N_("DB")}},
      {QS_TUNES,
       {"min-agreement", 0, 0, TEXT, &o->min_agreement, N_("Budget: top-1 agreement"),
        N_("PERCENT")}},
      {QS_TUNES,
       {"max-drop", 0, 0, TEXT, &o->max_drop, N_("Budget: loss of labelled accuracy"),
        N_("POINTS")}},
      {QS_TUNES,
       {"minimize", 0, 0, TEXT, &o->minimize, N_("What to minimize (latency)"), "latency|size"}},
      {QS_TAKES_SEARCHING,
       {"samples", 0, 0, G_OPTION_ARG_INT, &o->n_samples, N_("How many samples to use"), "N"}},
      {QS_TAKES_SEARCHING,
       {"memory", 0, 0, G_OPTION_ARG_INT, &o->memory_mb, N_("Memory for the tensors that are kept"),
        N_("MB")}},
      {QS_TAKES_NODE_FILTER,
       {"op", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o->ops,
        N_("Measure only this operator; repeatable"), N_("NAME")}},
      {QS_TAKES_NODE_FILTER,
       {"only", 0, 0, TEXT, &o->only, N_("Take only one of the two measures"), "alone|spared"}},
      {0, {"config", 0, 0, TEXT, &o->config, N_("The precision config"), N_("FILE")}},
      {0,
       {"default", 0, 0, TEXT, &o->default_precision, N_("The precision of other nodes"),
        "keep|fp32|fp16|int8|int8-dynamic"}},
      {0,
       {"target", 0, 0, TEXT, &o->target, N_("The runtime, such as ort-x64 or builtin"),
        N_("TARGET")}},
      {0,
       {"shape", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o->shapes,
        N_("Fix an input’s free dimensions; repeatable"), N_("NAME=1x3x8x8")}},
      {0,
       {"calibration-data", 0, 0, TEXT, &o->calibration_data,
        N_("Calibrate afresh on these samples"), N_("PATH")}},
      {0,
       {"save-config", 0, 0, TEXT, &o->save_config, N_("Save the config and its calibration"),
        N_("FILE")}},
      {0,
       {"save-glow", 0, 0, TEXT, &o->save_glow, N_("Save the FP16 nodes as a list for Glow"),
        N_("FILE")}},
      {0,
       {"repair", 0, 0, G_OPTION_ARG_NONE, &o->repair,
        N_("Apply every exact repair that costs no speed"), NULL}},
      {0,
       {"accept", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o->accepted,
        N_("Apply one kind of repair, even if lossy; repeatable"), N_("REPAIR[=TENSOR]")}},
      {0, {"threads", 0, 0, G_OPTION_ARG_INT, &o->n_threads, N_("Threads to use (1)"), "N"}},
      {QS_DRAWS,
       {"color", 0, 0, TEXT, &o->color, N_("What the colours show (fusion)"), N_("NAME")}},
      {QS_DRAWS,
       {"ort-profile", 0, 0, TEXT, &o->ort_profile,
        N_("Colour by the times in ONNX Runtime’s own profile"), N_("FILE")}},
      {QS_DRAWS,
       {"collapse", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o->collapse,
        N_("Draw a scope, or “all”, as one card; repeatable"), N_("GLOB")}},
      {QS_DRAWS,
       {"unfold", 0, 0, G_OPTION_ARG_NONE, &o->unfold, N_("Give Q and DQ nodes cards of their own"),
        NULL}},
      {QS_DRAWS,
       {"fold-shapes", 0, 0, G_OPTION_ARG_NONE, &o->fold_shapes, N_("Leave out shape arithmetic"),
        NULL}},
      {QS_DRAWS,
       {"dark", 0, 0, G_OPTION_ARG_NONE, &o->dark, N_("Draw on a dark background"), NULL}},
      {QS_TAKES_ALL,
       {"all", 0, 0, G_OPTION_ARG_NONE, &o->all, N_("List everything, not only the top"), NULL}},
      {0, {"json", 0, 0, G_OPTION_ARG_NONE, &o->json, N_("Print JSON"), NULL}},
      {0, {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, models, NULL, NULL}},
  };

  for (gsize i = 0; i < G_N_ELEMENTS(table); i++)
    if ((table[i].only & ~o->flags) == 0)
      g_option_context_add_main_entries(context, (GOptionEntry[]){table[i].entry, {NULL}},
                                        GETTEXT_PACKAGE);
}

static gboolean
take_config_option(const char *flag, const char *text, gpointer data, GError **error)
{
  QsOptions *options = data;
  const char *name = flag + strlen("--");
  g_autoptr(GError) cause = NULL;

  QS_FOR_EACH_QUANT_OPTION (option)
    if (g_str_equal(name, option->flag))
      qs_quant_option_parse(option, text, &options->quantizer, &cause);
  for (int i = 0; i < QS_N_SAMPLE_OPTIONS; i++)
    if (g_str_equal(name, qs_sample_option_table[i].flag))
      qs_sample_options_set(&options->samples, i, text, &cause);
  return !cause || qs_usage_error(error, "%s: %s", flag, cause->message);
}

static void
add_config_entry(GOptionContext *context, const char *flag, const char *help, const char *values)
{
  const GOptionEntry entry = {
      flag, 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, take_config_option, help, values};
  g_option_context_add_main_entries(context, (GOptionEntry[]){entry, {NULL}}, GETTEXT_PACKAGE);
}

/* The options that override those of a config. */
static void
add_config_entries(GOptionContext *context)
{
  QS_FOR_EACH_QUANT_OPTION (option)
    add_config_entry(context, option->flag, option->help, option->values);
  for (int i = 0; i < QS_N_SAMPLE_OPTIONS; i++) {
    const QsSampleOptionInfo *option = &qs_sample_option_table[i];
    add_config_entry(context, option->flag, option->help, option->values);
  }
}

static gboolean
check_count(int *count, const char *option, int max, int fallback, GError **error)
{
  if (*count == ABSENT)
    *count = fallback;
  else if (*count < 1 || *count > max)
    return qs_usage_error(error, _("%s takes a number from 1 to %d."), option, max);
  return TRUE;
}

static gboolean
check_values(QsOptions *options, GError **error)
{
  if ((options->flags & QS_TAKES_OUTPUT) && (!options->output || !*options->output))
    return qs_usage_error(error, _("Name the file to write with -o."));
  if (options->labels && !options->data)
    return qs_usage_error(error, _("--labels needs the samples: give them with --data."));
  if (options->fail_on &&
      !g_strv_contains((const char *const[]){"error", "warning", NULL}, options->fail_on))
    return qs_usage_error(error, _("--fail-on takes “error” or “warning”, not “%s”."),
                          options->fail_on);
  if (options->saturation &&
      !g_strv_contains((const char *const[]){"uint8", "rescale", NULL}, options->saturation))
    return qs_usage_error(error, _("--saturation takes “uint8” or “rescale”, not “%s”."),
                          options->saturation);
  if (options->emulate && !g_str_equal(options->emulate, "avx2-saturation"))
    return qs_usage_error(error, _("--emulate takes “avx2-saturation”, not “%s”."),
                          options->emulate);
  return check_count(&options->n_threads, "--threads", MAX_THREADS, 1, error) &&
         check_count(&options->n_runs, "--runs", MAX_RUNS, 0, error) &&
         check_count(&options->memory_mb, "--memory", G_MAXINT, 0, error) &&
         check_count(&options->n_samples, "--samples", G_MAXINT, 0, error);
}

gboolean
qs_options_parse(QsOptions *options, const QsUsage *usage, char **arguments, GError **error)
{
  g_autofree char *name = g_strjoin(" ", QS_PROGRAM, usage->name, NULL);
  g_autoptr(GOptionContext) context = g_option_context_new(_(usage->arguments));
  g_auto(GStrv) models = NULL;

  *options = (QsOptions){.flags = usage->flags,
                         .n_threads = ABSENT,
                         .n_runs = ABSENT,
                         .n_samples = ABSENT,
                         .memory_mb = ABSENT};
  g_set_prgname(name);
  g_option_context_set_summary(context, _(usage->summary));
  g_option_context_set_main_group(context, g_option_group_new(NULL, NULL, NULL, options, NULL));
  add_entries(context, options, &models);
  add_config_entries(context);

  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_add(builder, name);
  g_strv_builder_addv(builder, (const char **)arguments);
  g_auto(GStrv) words = g_strv_builder_end(builder);
  if (!g_option_context_parse_strv(context, &words, error))
    return FALSE;

  if (!models)
    return qs_usage_error(error, _("Name the model: an .onnx file."));
  if (models[1])
    return qs_usage_error(error, _("Only one model is taken, so “%s” is too much."), models[1]);
  options->model = g_strdup(models[0]);
  return check_values(options, error);
}

void
qs_options_clear(QsOptions *options)
{
  g_free(options->model);
  g_free(options->config);
  g_free(options->default_precision);
  g_free(options->target);
  g_strfreev(options->shapes);
  g_strfreev(options->accepted);
  g_free(options->data);
  g_free(options->labels);
  g_free(options->calibration_data);
  g_free(options->save_config);
  g_free(options->save_glow);
  g_free(options->output);
  g_free(options->color);
  g_strfreev(options->collapse);
  g_free(options->form);
  g_free(options->saturation);
  g_free(options->emulate);
  g_free(options->reference);
  g_free(options->fail_on);
  g_free(options->min_sqnr);
  g_free(options->min_agreement);
  g_free(options->max_drop);
  g_free(options->minimize);
  g_free(options->only);
  g_strfreev(options->ops);
  g_free(options->trace);
  g_free(options->csv);
  g_free(options->ort_profile);
}
