#include "core/formats/calibration-file.h"
#include "core/formats/config-file.h"
#include "core/formats/paths.h"
#include "core/formats/yaml-reader.h"

#define DEFAULT_STEM "precision"
#define CALIBRATION_SUFFIX ".calibration.npz"

/* A config that is saved elsewhere gets a file of its own, and the old config keeps its one. */
static gboolean
keeps_calibration_file(const QsConfig *config, const char *path)
{
  return config->calibration_file && (!path || !config->path || g_str_equal(config->path, path) ||
                                      qs_is_same_file(config->path, path));
}

static char *
dup_calibration_name(const QsConfig *config, const char *path)
{
  if (keeps_calibration_file(config, path))
    return g_strdup(config->calibration_file);

  g_autofree char *stem = g_path_get_basename(path ? path : DEFAULT_STEM);
  if (g_str_has_suffix(stem, ".yaml") || g_str_has_suffix(stem, ".yml"))
    *strrchr(stem, '.') = '\0';
  return g_strconcat(stem, CALIBRATION_SUFFIX, NULL);
}

char *
qs_config_dup_calibration_path(const QsConfig *config, const char *path)
{
  g_autofree char *name = dup_calibration_name(config, path);
  g_autofree char *folder = g_path_get_dirname(path);
  return g_path_is_absolute(name) || g_str_equal(folder, ".")
             ? g_steal_pointer(&name)
             : g_build_filename(folder, name, NULL);
}

/* The name of a file that is not there stays, so that saving does not lose the link to it. */
static gboolean
names_calibration(const QsConfig *config, const char *path)
{
  if (config->calibration || !path || !keeps_calibration_file(config, path))
    return config->calibration != NULL;
  g_autofree char *file = qs_config_dup_calibration_path(config, path);
  return !g_file_test(file, G_FILE_TEST_EXISTS);
}

static int
append_output(void *data, unsigned char *buffer, size_t size)
{
  g_string_append_len(data, (const char *)buffer, (gssize)size);
  return 1;
}

/* The events are well-formed and go to memory, so nothing but a bug or no memory can fail. */
static void
emit(yaml_emitter_t *emitter, yaml_event_t *event, int initialized)
{
  if (!initialized || !yaml_emitter_emit(emitter, event))
    g_error("Cannot emit YAML: %s", emitter->problem ? emitter->problem : "bad event");
}

static void
put_scalar(yaml_emitter_t *emitter, const char *tag, const char *text, yaml_scalar_style_t style)
{
  yaml_event_t event;
  emit(emitter, &event,
       yaml_scalar_event_initialize(&event, NULL, (const yaml_char_t *)tag,
                                    (const yaml_char_t *)text, -1, !tag, !tag, style));
}

/* Whether every YAML reader takes @text for a string when it has no quotes. */
static gboolean
is_plain_word(const char *text)
{
  static const char *const special[] = {"null", "true", "false", "yes", "no",
                                        "on",   "off",  "y",     "n",   NULL};
  g_autofree char *lower = g_ascii_strdown(text, -1);
  return (g_ascii_isalpha(*text) || *text == '/' || *text == '_') &&
         lower[strspn(lower, G_CSET_a_2_z G_CSET_DIGITS "/_.@-")] == '\0' &&
         !g_strv_contains(special, lower);
}

static void
put_text(yaml_emitter_t *emitter, const char *text)
{
  if (g_utf8_validate(text, -1, NULL)) {
    put_scalar(emitter, NULL, text,
               is_plain_word(text) ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE);
  } else {
    g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));
    put_scalar(emitter, QS_YAML_BINARY_TAG, encoded, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
  }
}

static void
put_pair(yaml_emitter_t *emitter, const char *key, const char *value)
{
  put_text(emitter, key);
  put_text(emitter, value);
}

/* @key: (nullable) */
static void
begin_mapping(yaml_emitter_t *emitter, const char *key)
{
  yaml_event_t event;
  if (key)
    put_text(emitter, key);
  emit(emitter, &event,
       yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE));
}

static void
end_mapping(yaml_emitter_t *emitter)
{
  yaml_event_t event;
  emit(emitter, &event, yaml_mapping_end_event_initialize(&event));
}

static void
begin_list(yaml_emitter_t *emitter, const char *key, yaml_sequence_style_t style)
{
  yaml_event_t event;
  put_text(emitter, key);
  emit(emitter, &event, yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, style));
}

static void
end_list(yaml_emitter_t *emitter)
{
  yaml_event_t event;
  emit(emitter, &event, yaml_sequence_end_event_initialize(&event));
}

/* @section: (nullable): NULL for all. Returns: how many are set. @emitter: (nullable) */
static guint
put_options(yaml_emitter_t *emitter, const QsQuantOptions *options, const char *section)
{
  guint n_set = 0;
  QS_FOR_EACH_QUANT_OPTION (option) {
    g_autofree char *text = qs_quant_option_format(option, options);
    if (!text || (section && !g_str_equal(section, option->section)))
      continue;
    n_set++;
    if (emitter) {
      put_text(emitter, option->key);
      put_scalar(emitter, NULL, text, YAML_PLAIN_SCALAR_STYLE);
    }
  }
  return n_set;
}

static void
put_choice(yaml_emitter_t *emitter, const QsNodeChoice *choice)
{
  if (qs_quant_options_are_unset(&choice->options)) {
    put_pair(emitter, choice->id, qs_precision_name(choice->precision));
    return;
  }
  begin_mapping(emitter, choice->id);
  if (!choice->only_options)
    put_pair(emitter, "precision", qs_precision_name(choice->precision));
  put_options(emitter, &choice->options, NULL);
  end_mapping(emitter);
}

static void
put_rule(yaml_emitter_t *emitter, const QsRule *rule)
{
  begin_mapping(emitter, NULL);
  if (rule->ops) {
    begin_list(emitter, "op", YAML_FLOW_SEQUENCE_STYLE);
    for (char **op = rule->ops; *op; op++)
      put_text(emitter, *op);
    end_list(emitter);
  }
  if (rule->match)
    put_pair(emitter, "match", rule->match);
  if (!rule->only_options)
    put_pair(emitter, "precision", qs_precision_name(rule->precision));
  put_options(emitter, &rule->options, NULL);
  end_mapping(emitter);
}

static void
put_repairs(yaml_emitter_t *emitter, const GPtrArray *repairs)
{
  g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);

  begin_mapping(emitter, "repairs");
  for (guint i = 0; i < repairs->len; i++) {
    char *kind = ((QsRepairChoice *)g_ptr_array_index(repairs, i))->kind;
    if (!g_hash_table_add(written, kind))
      continue;
    begin_list(emitter, kind, YAML_BLOCK_SEQUENCE_STYLE);
    for (guint j = i; j < repairs->len; j++) {
      const QsRepairChoice *repair = g_ptr_array_index(repairs, j);
      if (g_str_equal(repair->kind, kind))
        put_text(emitter, repair->tensor);
    }
    end_list(emitter);
  }
  end_mapping(emitter);
}

static void
put_config(yaml_emitter_t *emitter, const QsConfig *config, const char *path)
{
  put_text(emitter, "version");
  put_scalar(emitter, NULL, G_STRINGIFY(QS_CONFIG_VERSION), YAML_PLAIN_SCALAR_STYLE);
  if (config->target)
    put_pair(emitter, "target", config->target);
  if (config->reference) {
    g_autofree char *text = qs_path_relate(path ? path : DEFAULT_STEM, config->reference);
    put_pair(emitter, "reference", text);
  }
  put_pair(emitter, "default", qs_precision_name(config->default_precision));

  if (names_calibration(config, path) || put_options(NULL, &config->options, "calibration")) {
    g_autofree char *name = dup_calibration_name(config, path);
    begin_mapping(emitter, "calibration");
    put_options(emitter, &config->options, "calibration");
    if (names_calibration(config, path))
      put_pair(emitter, "file", name);
    end_mapping(emitter);
  }
  if (put_options(NULL, &config->options, "quantizer")) {
    begin_mapping(emitter, "quantizer");
    put_options(emitter, &config->options, "quantizer");
    end_mapping(emitter);
  }
  if (!qs_sample_options_equal(&config->samples, &(QsSampleOptions){0})) {
    begin_mapping(emitter, "samples");
    for (int i = 0; i < QS_N_SAMPLE_OPTIONS; i++)
      if (*config->samples.text[i])
        put_pair(emitter, qs_sample_option_table[i].key, config->samples.text[i]);
    end_mapping(emitter);
  }
  if (config->rules->len > 0) {
    begin_list(emitter, "rules", YAML_BLOCK_SEQUENCE_STYLE);
    for (guint i = 0; i < config->rules->len; i++)
      put_rule(emitter, g_ptr_array_index(config->rules, i));
    end_list(emitter);
  }
  if (config->nodes->len > 0) {
    begin_mapping(emitter, "nodes");
    for (guint i = 0; i < config->nodes->len; i++)
      put_choice(emitter, g_ptr_array_index(config->nodes, i));
    end_mapping(emitter);
  }
  if (config->repairs->len > 0)
    put_repairs(emitter, config->repairs);
}

char *
qs_config_to_yaml(const QsConfig *config, const char *path)
{
  GString *text = g_string_new(NULL);
  yaml_emitter_t emitter;
  yaml_event_t event;

  if (!yaml_emitter_initialize(&emitter))
    g_error("Cannot allocate a YAML emitter");
  yaml_emitter_set_output(&emitter, append_output, text);
  yaml_emitter_set_unicode(&emitter, 1);
  yaml_emitter_set_width(&emitter, -1);

  emit(&emitter, &event, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING));
  emit(&emitter, &event, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1));
  begin_mapping(&emitter, NULL);
  put_config(&emitter, config, path);
  end_mapping(&emitter);
  emit(&emitter, &event, yaml_document_end_event_initialize(&event, 1));
  emit(&emitter, &event, yaml_stream_end_event_initialize(&event));
  yaml_emitter_delete(&emitter);
  return g_string_free(text, FALSE);
}

gboolean
qs_config_write(const QsConfig *config, const char *path, GError **error)
{
  g_return_val_if_fail(config != NULL && path != NULL, FALSE);

  g_autofree char *text = qs_config_to_yaml(config, path);
  g_autoptr(QsAtomicFile) file = qs_atomic_file_new(path, error);
  if (!file || !qs_atomic_file_write(file, text, strlen(text), error))
    return FALSE;
  if (!config->calibration)
    return qs_atomic_file_commit(file, NULL, error);

  g_autofree char *ranges_path = qs_config_dup_calibration_path(config, path);
  g_autoptr(QsAtomicFile) ranges = qs_calibration_prepare(config->calibration, ranges_path, error);
  return ranges && qs_atomic_file_commit(file, ranges, error);
}
