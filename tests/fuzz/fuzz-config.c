/* Reads a config, changes it, and saves it over its text, which must then read back the same. */
#include "core/config/config-private.h"
#include "tests/fuzz/fuzz.h"

/* Returns: (transfer full) (nullable). Unlike qs_config_read(), it opens no file that it names. */
static QsConfig *
parse(const void *data, gsize size, const char *path)
{
  g_autoptr(GString) text = g_string_new_len(data, (gssize)size);
  g_autoptr(GError) error = NULL;
  g_auto(QsConfigForm) form = {0};
  QsConfig *config = qs_config_parse(text, path, &form, &error);

  g_assert_true(!config != !error);
  return config;
}

static void
change(QsConfig *config, gsize choice)
{
  const QsNodeChoice *first = config->nodes->len > 0 ? g_ptr_array_index(config->nodes, 0) : NULL;

  if (first && (choice & 1))
    qs_config_unset_node(config, first->id);
  else if (first)
    qs_config_set_node(config, first->id, QS_PRECISION_DYNAMIC);
  if (config->rules->len > 0 && (choice & 2))
    g_ptr_array_remove_index(config->rules, 0);
  if (choice & 4)
    qs_config_set_node_options(config, "b", &(QsQuantOptions){.method = QS_METHOD_ENTROPY});
  if (choice & 8)
    config->options = (QsQuantOptions){.per_channel = QS_SWITCH_ON};
  qs_config_remove_repair(config, "uint8", "a");
  qs_config_add_rule(config, NULL, "*", QS_PRECISION_FP16);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
  g_auto(MemoryFile) file = memory_file_new(data, size);
  g_autoptr(QsConfig) config = parse(data, size, file.path);
  if (!config)
    config = qs_config_new();
  change(config, size);

  g_autofree char *text = qs_config_to_yaml(config, file.path);
  g_autoptr(QsConfig) again = parse(text, strlen(text), file.path);
  g_assert_true(again && qs_config_equal(again, config));
  return 0;
}
