/* The index of a config's rules, against trying each rule with GLib's patterns. */
#include "core/config/rule-index.h"
#include "tests/support/builder.h"

#define N_NODES 40
#define N_CONFIGS 300

#define PICK(choices) (choices)[g_test_rand_int_range(0, G_N_ELEMENTS(choices))]

static const char *const ops[] = {"Relu", "Tanh", "Neg"};

/* Of few letters, so that much fits. */
static char *
make_text(gboolean is_pattern)
{
  static const char *const of_names[] = {"a", "a", "b", "/", "ü", "語", "\xff", "*", "?"};
  static const char *const of_patterns[] = {"a", "b", "/", "ü", "\uFFFD", "*", "*", "*", "?"};
  GString *text = g_string_new(NULL);

  for (int length = g_test_rand_int_range(0, 6); length > 0; length--)
    g_string_append(text, is_pattern ? PICK(of_patterns) : PICK(of_names));
  return g_string_free(text, FALSE);
}

static QsGraph *
make_graph(void)
{
  QsGraph *graph = qs_test_graph_new(17);

  for (guint i = 0; i < N_NODES; i++) {
    g_autofree char *name = make_text(FALSE);
    qs_graph_add_node(graph, QS_DOMAIN_ONNX, PICK(ops), name)->id = make_text(FALSE);
  }
  return graph;
}

static void
add_random_rule(QsConfig *config)
{
  static const QsPrecision precisions[] = {QS_PRECISION_FP32, QS_PRECISION_FP16};
  static const QsSwitch switches[] = {QS_SWITCH_UNSET, QS_SWITCH_UNSET, QS_SWITCH_OFF,
                                      QS_SWITCH_ON};
  const char *listed[] = {PICK(ops), g_test_rand_bit() ? PICK(ops) : NULL, NULL};
  g_autofree char *match = g_test_rand_int_range(0, 8) > 0 ? make_text(TRUE) : NULL;
  QsRule *rule =
      qs_config_insert_rule(config, g_test_rand_int_range(0, (int)config->rules->len + 1),
                            g_test_rand_bit() ? listed : NULL, match, PICK(precisions));

  rule->only_options = g_test_rand_bit();
  rule->options.per_channel = PICK(switches);
  rule->options.equalization = PICK(switches);
}

/* Returns: how often a rule covers a node */
static guint
compare_with_each_rule(const QsConfig *config, const QsGraph *graph)
{
  const QsRuleIndex *index = qs_config_index_rules(config);
  g_autofree gboolean *used = g_new0(gboolean, config->rules->len);
  g_autofree gboolean *found_used = qs_rule_index_find_used(index, graph->nodes);
  guint count = 0;

  for (guint i = 0; i < graph->nodes->len; i++) {
    const QsNode *node = qs_graph_node(graph, i);
    const QsRule *last = NULL;
    QsQuantOptions options = {0}, found = {0};

    for (guint j = 0; j < config->rules->len; j++) {
      const QsRule *rule = g_ptr_array_index(config->rules, j);
      if (!qs_rule_covers(rule, node))
        continue;
      count += used[j] = TRUE;
      last = rule->only_options ? last : rule;
      qs_quant_options_merge(&options, &rule->options);
    }
    g_assert_true(qs_rule_index_resolve(index, node, &found) == last);
    g_assert_true(qs_quant_options_equal(&found, &options));
  }
  for (guint j = 0; j < config->rules->len; j++)
    g_assert_cmpint(found_used[j], ==, used[j]);
  return count;
}

static void
test_index_agrees(void)
{
  guint n_covered = 0;

  for (guint i = 0; i < N_CONFIGS; i++) {
    g_autoptr(QsGraph) graph = make_graph();
    g_autoptr(QsConfig) config = qs_config_new();

    /* The second round finds the index of the first. */
    for (guint round = 0; round < 2; round++) {
      for (guint j = 0; j <= i % 30; j++)
        add_random_rule(config);
      n_covered += compare_with_each_rule(config, graph);
    }
  }
  g_assert_cmpuint(n_covered, >, N_CONFIGS * N_NODES);
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/rules/index-agrees", test_index_agrees);
  return g_test_run();
}
