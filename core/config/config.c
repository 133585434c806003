#include "core/config/config.h"

#include "core/config/rule-index.h"

static void
free_rule(gpointer data)
{
  QsRule *rule = data;

  g_strfreev(rule->ops);
  g_free(rule->match);
  g_free(rule);
}

static void
free_choice(gpointer data)
{
  QsNodeChoice *choice = data;

  g_free(choice->id);
  g_free(choice);
}

static void
free_repair(gpointer data)
{
  QsRepairChoice *repair = data;

  g_free(repair->kind);
  g_free(repair->tensor);
  g_free(repair);
}

static guint
hash_repair(gconstpointer key)
{
  return g_str_hash(((const QsRepairChoice *)key)->tensor);
}

static gboolean
repairs_equal(gconstpointer first, gconstpointer second)
{
  const QsRepairChoice *a = first;
  const QsRepairChoice *b = second;

  return g_str_equal(a->kind, b->kind) && g_str_equal(a->tensor, b->tensor);
}

QsConfig *
qs_config_new(void)
{
  QsConfig *config = g_atomic_rc_box_new0(QsConfig);

  config->rules = g_ptr_array_new_with_free_func(free_rule);
  config->nodes = g_ptr_array_new_with_free_func(free_choice);
  config->repairs = g_ptr_array_new_with_free_func(free_repair);
  config->repair_set = g_hash_table_new(hash_repair, repairs_equal);
  config->nodes_by_id = g_hash_table_new(g_str_hash, g_str_equal);
  qs_config_set_target(config, NULL);
  return config;
}

QsConfig *
qs_config_copy(const QsConfig *config)
{
  QsConfig *copy = qs_config_new();

  copy->path = g_strdup(config->path);
  copy->target = g_strdup(config->target);
  copy->parsed_target = config->parsed_target;
  copy->tuned = g_strdup(config->tuned);
  copy->default_precision = config->default_precision;
  copy->options = config->options;
  copy->samples = config->samples;
  qs_judge_options_merge(&copy->judging, &config->judging);
  qs_config_set_reference(copy, config->reference, config->reference_model);
  copy->calibration_file = g_strdup(config->calibration_file);
  qs_config_set_calibration(copy, config->calibration);
  for (guint i = 0; i < config->rules->len; i++) {
    const QsRule *rule = g_ptr_array_index(config->rules, i);
    QsRule *twin = g_memdup2(rule, sizeof *rule);
    twin->ops = g_strdupv(rule->ops);
    twin->match = g_strdup(rule->match);
    g_ptr_array_add(copy->rules, twin);
  }
  for (guint i = 0; i < config->nodes->len; i++) {
    const QsNodeChoice *choice = g_ptr_array_index(config->nodes, i);
    QsNodeChoice *twin = qs_config_set_node(copy, choice->id, choice->precision);
    twin->line = choice->line;
    twin->options = choice->options;
    twin->only_options = choice->only_options;
  }
  for (guint i = 0; i < config->repairs->len; i++) {
    const QsRepairChoice *repair = g_ptr_array_index(config->repairs, i);
    qs_config_add_repair(copy, repair->kind, repair->tensor)->line = repair->line;
  }
  return copy;
}

QsConfig *
qs_config_ref(const QsConfig *config)
{
  return g_atomic_rc_box_acquire((QsConfig *)config);
}

static void
clear_config(gpointer data)
{
  QsConfig *config = data;

  g_free(config->tuned);
  qs_judge_options_clear(&config->judging);
  g_free(config->path);
  g_free(config->target);
  qs_config_set_reference(config, NULL, NULL);
  g_free(config->calibration_file);
  g_clear_pointer(&config->calibration, qs_calibration_unref);
  g_hash_table_unref(config->nodes_by_id);
  g_hash_table_unref(config->repair_set);
  g_ptr_array_unref(config->repairs);
  g_clear_pointer(&config->rule_index, qs_rule_index_free);
  g_ptr_array_unref(config->rules);
  g_ptr_array_unref(config->nodes);
}

void
qs_config_unref(QsConfig *config)
{
  g_atomic_rc_box_release_full(config, clear_config);
}

static gboolean
rules_equal(const QsRule *a, const QsRule *b)
{
  if (a->precision != b->precision || a->only_options != b->only_options ||
      g_strcmp0(a->match, b->match) != 0 || !qs_quant_options_equal(&a->options, &b->options))
    return FALSE;
  if (!a->ops || !b->ops)
    return a->ops == b->ops;
  return g_strv_equal((const char *const *)a->ops, (const char *const *)b->ops);
}

gboolean
qs_config_equal(const QsConfig *a, const QsConfig *b)
{
  if (a == b)
    return TRUE;
  if (g_strcmp0(a->target, b->target) != 0 || a->default_precision != b->default_precision ||
      g_strcmp0(a->reference, b->reference) != 0 ||
      !qs_quant_options_equal(&a->options, &b->options) ||
      !qs_sample_options_equal(&a->samples, &b->samples) ||
      !qs_judge_options_equal(&a->judging, &b->judging) || a->rules->len != b->rules->len ||
      a->nodes->len != b->nodes->len || a->repairs->len != b->repairs->len ||
      !qs_calibration_equal(a->calibration, b->calibration))
    return FALSE;

  for (guint i = 0; i < a->repairs->len; i++)
    if (!g_hash_table_contains(b->repair_set, g_ptr_array_index(a->repairs, i)))
      return FALSE;
  for (guint i = 0; i < a->rules->len; i++)
    if (!rules_equal(g_ptr_array_index(a->rules, i), g_ptr_array_index(b->rules, i)))
      return FALSE;
  for (guint i = 0; i < a->nodes->len; i++) {
    const QsNodeChoice *choice = g_ptr_array_index(a->nodes, i);
    const QsNodeChoice *other = g_hash_table_lookup(b->nodes_by_id, choice->id);
    if (!other || other->precision != choice->precision ||
        other->only_options != choice->only_options ||
        !qs_quant_options_equal(&other->options, &choice->options))
      return FALSE;
  }
  return TRUE;
}

void
qs_config_set_target(QsConfig *config, const char *target)
{
  char *copy = g_strdup(target);

  g_free(config->target);
  config->target = copy;
  if (!qs_target_parse(copy, &config->parsed_target, NULL))
    qs_target_parse(NULL, &config->parsed_target, NULL);
}

gboolean
qs_config_check_target(const QsConfig *config, GError **error)
{
  return qs_target_parse(config->target, &(QsTargetChoice){NULL}, error);
}

void
qs_config_set_reference(QsConfig *config, const char *path, QsModel *model)
{
  char *copy = g_strdup(path);

  if (model)
    qs_model_ref(model);
  g_free(config->reference);
  g_clear_pointer(&config->reference_model, qs_model_unref);
  config->reference = copy;
  config->reference_model = model;
}

void
qs_config_set_calibration(QsConfig *config, QsCalibration *calibration)
{
  if (calibration)
    qs_calibration_ref(calibration);
  g_clear_pointer(&config->calibration, qs_calibration_unref);
  config->calibration = calibration;
}

QsRule *
qs_config_add_rule(QsConfig *config, const char *const *ops, const char *match,
                   QsPrecision precision)
{
  return qs_config_insert_rule(config, config->rules->len, ops, match, precision);
}

QsRule *
qs_config_insert_rule(QsConfig *config, guint index, const char *const *ops, const char *match,
                      QsPrecision precision)
{
  QsRule *rule = g_new0(QsRule, 1);

  rule->ops = g_strdupv((char **)ops);
  rule->match = g_strdup(match);
  rule->precision = precision;
  g_clear_pointer(&config->rule_index, qs_rule_index_free);
  g_ptr_array_insert(config->rules, (int)index, rule);
  return rule;
}

QsNodeChoice *
qs_config_set_node(QsConfig *config, const char *id, QsPrecision precision)
{
  QsNodeChoice *choice = g_hash_table_lookup(config->nodes_by_id, id);

  if (!choice) {
    choice = g_new0(QsNodeChoice, 1);
    choice->id = g_strdup(id);
    g_ptr_array_add(config->nodes, choice);
    g_hash_table_insert(config->nodes_by_id, choice->id, choice);
  }
  choice->precision = precision;
  choice->only_options = FALSE;
  return choice;
}

void
qs_config_unset_node(QsConfig *config, const char *id)
{
  QsNodeChoice *choice = g_hash_table_lookup(config->nodes_by_id, id);

  if (!choice)
    return;
  choice->precision = QS_PRECISION_KEEP;
  choice->only_options = TRUE;
  if (qs_quant_options_are_unset(&choice->options)) {
    guint position = config->nodes->len - 1;
    /* From the end, so that unsetting many, last first, takes linear time. */
    while (config->nodes->pdata[position] != choice)
      position--;
    g_hash_table_remove(config->nodes_by_id, id);
    g_ptr_array_remove_index(config->nodes, position);
  }
}

void
qs_config_set_node_options(QsConfig *config, const char *id, const QsQuantOptions *options)
{
  QsNodeChoice *choice = g_hash_table_lookup(config->nodes_by_id, id);
  gboolean has_precision = choice && !choice->only_options;

  if (!choice)
    choice = qs_config_set_node(config, id, QS_PRECISION_KEEP);
  choice->options = *options;
  if (!has_precision)
    qs_config_unset_node(config, id);
}

QsRepairChoice *
qs_config_add_repair(QsConfig *config, const char *kind, const char *tensor)
{
  if (g_hash_table_contains(config->repair_set, &(QsRepairChoice){(char *)kind, (char *)tensor}))
    return NULL;

  QsRepairChoice *repair = g_new(QsRepairChoice, 1);
  *repair = (QsRepairChoice){g_strdup(kind), g_strdup(tensor)};
  g_ptr_array_add(config->repairs, repair);
  g_hash_table_add(config->repair_set, repair);
  return repair;
}

void
qs_config_remove_repair(QsConfig *config, const char *kind, const char *tensor)
{
  QsRepairChoice *repair =
      g_hash_table_lookup(config->repair_set, &(QsRepairChoice){(char *)kind, (char *)tensor});

  if (repair) {
    g_hash_table_remove(config->repair_set, repair);
    g_ptr_array_remove(config->repairs, repair);
  }
}
