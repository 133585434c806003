/* Saving over a config changes no more of its text than it must. */
#include "core/config/config-file.h"
#include "tests/formats/scratch.h"
#include "tests/support/builder.h"

#define NOT_EDITED "could not be edited"

static QsConfig *
parse(const char *name, const char *text)
{
  g_autoptr(GError) error = NULL;
  QsConfig *config = qs_config_read(scratch_write(name, text, -1), &error);
  g_assert_no_error(error);
  return config;
}

/* Returns: (transfer full) */
static char *
read_text(const char *path)
{
  char *text = NULL;
  g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
  return text;
}

/* Returns: (transfer full): the text, which has been read back */
static char *
save(const QsConfig *config, const char *name)
{
  g_autoptr(GError) error = NULL;
  const char *path = scratch_path(name);
  g_assert_true(qs_config_write(config, path, NULL));
  g_autoptr(QsConfig) again = qs_config_read(path, &error);
  g_assert_no_error(error);
  g_assert_true(qs_config_equal(again, config));
  return read_text(path);
}

/* Saves what @after says over @before. */
static void
expect_edit(const char *before, const char *after)
{
  g_autoptr(QsConfig) config = parse("p.yaml", after);
  scratch_write("p.yaml", before, -1);
  g_autofree char *text = save(config, "p.yaml");
  g_assert_cmpstr(text, ==, after);
}

static void
test_values(void)
{
  expect_edit("# größe\nnodes:\n    'ä': FP16   # why\n\n    b: half\nversion: 1.0\n",
              "# größe\nnodes:\n    'ä': int8   # why\n\n    b: half\nversion: 1.0\n");
  expect_edit(
      "\xef\xbb\xbfversion: 1\r\nnodes:\r\n  a: fp16",
      "\xef\xbb\xbfversion: 1\r\ndefault: int8\r\nnodes:\r\n  a: fp16\r\n  \"7\": fp32\r\n");
  expect_edit("version: 1\ntarget: # later\nnodes: {} # none\nrules:\n...\n",
              "version: 1\ntarget: builtin # later\nnodes: # none\n  a: fp16\nrules:\n"
              "  - op: [Add]\n    precision: fp32\n...\n");
  expect_edit("version: 1\nnodes:\n  a: int8 # 1\n  b:\n    precision: int8 # 2\n    method: mse\n",
              "version: 1\nnodes:\n  a: {precision: int8, method: mse} # 1\n  b:\n"
              "    precision: fp16 # 2\n");
  expect_edit("version: 1\nsamples:\n  mean: 0.5 # m\n",
              "version: 1\nsamples:\n  resize: 48x64\n  mean: [1, 2, 3] # m\n");
}

static void
test_removals(void)
{
  expect_edit("version: 1\nnodes:\n  # first\n  a: fp16\n  \"b #\": fp16\n  c: fp32 # overflows\n  "
              "d: int8\n",
              "version: 1\nnodes:\n  # first\n  # c: fp32 # overflows\n  d: int8\n");
  expect_edit("version: 1\nnodes:\n  a: fp16\n# end\n", "version: 1\n# end\n");
  expect_edit("version: 1\nrules:\n# one\n- op: A\n  precision: fp16\n# two\n- op: B, C\n  "
              "precision: half\n",
              "version: 1\nrules:\n# one\n# two\n- op: B, C\n  precision: half\n- match: \"*\"\n  "
              "precision: int8\n");
  expect_edit("{version: 1, nodes: {a: fp16, b: fp16, c: fp16}, repairs: {uint8: [x, y]}}\n",
              "{version: 1, nodes: {b: fp16, d: int8}, repairs: {uint8: [w, z]}}\n");
}

static void
test_anchors(void)
{
  const char *shared = "version: 1\nnodes:\n  a: &low fp16\n  b: *low\n  c: *low\n";
  expect_edit(shared, "version: 1\nnodes:\n  a: &low fp16\n  b: int8\n  c: *low\n");
  expect_edit(shared, "version: 1\nnodes:\n  a: int8\n  b: &low fp16\n  c: *low\n");
  expect_edit(shared, "version: 1\nnodes:\n  c: &low fp16\n");

  const char *merged =
      "version: 1\nnodes:\n  a: &q {precision: int8, method: mse}\n  b:\n    <<: *q\n";
  expect_edit(merged, "version: 1\nnodes:\n  a: &q {precision: int8, method: mse}\n  b:\n    <<: "
                      "*q\n    method: entropy\n");
  expect_edit(
      merged,
      "version: 1\nnodes:\n  a: &q {precision: int8, method: mse}\n  b:\n    precision: int8\n");
  expect_edit(merged, "version: 1\nnodes:\n  a: {precision: fp16, method: mse}\n  b:\n    <<: &q "
                      "{precision: int8, method: mse}\n");
}

static void
test_other_folder(void)
{
  g_autoptr(QsConfig) config =
      parse("a/p.yaml", "version: 1 # mine\nreference: m/float.onnx # big\n");
  g_autofree char *text = save(config, "b/q.yaml");
  g_assert_cmpstr(text, ==, "version: 1 # mine\nreference: ../a/m/float.onnx # big\n");

  g_autoptr(QsConfig) absolute = parse("a/p.yaml", "version: 1\nreference: /models/float.onnx\n");
  g_autofree char *same = save(absolute, "c/q.yaml");
  g_assert_cmpstr(same, ==, "version: 1\nreference: /models/float.onnx\n");
}

static void
test_broken_text_is_kept(void)
{
  g_autoptr(QsConfig) config = parse("p.yaml", "version: 1\n");
  scratch_write("p.yaml", "version: 1\r\nnodes: [ # gr\xf6\xdf\xe2\x80\xa8x\r\n", -1);
  g_autofree char *text = save(config, "p.yaml");
  g_assert_true(g_pattern_match_simple(
      "version: 1\n*" NOT_EDITED "*\n# version: 1\n# nodes: [ # gr* x\n", text));
}

static void
change_at_random(QsConfig *config, GRand *random)
{
  const char id[] = {(char)g_rand_int_range(random, 'a', 'g'), '\0'};
  QsPrecision precision = g_rand_int_range(random, 0, QS_N_PRECISIONS);
  QsQuantOptions options = {.method = g_rand_int_range(random, 0, 3)};
  guint index = g_rand_int_range(random, 0, 3);
  QsRule *rule = index < config->rules->len ? g_ptr_array_index(config->rules, index) : NULL;
  int change = g_rand_int_range(random, 0, 11);

  if (change == 0)
    qs_config_set_node(config, id, precision);
  else if (change == 1)
    qs_config_unset_node(config, id);
  else if (change == 2)
    qs_config_set_node_options(config, id, &options);
  else if (change == 3)
    qs_config_add_rule(config, NULL, id, precision);
  else if (change == 4 && rule)
    g_ptr_array_remove(config->rules, rule);
  else if (change == 5 && rule)
    rule->precision = precision;
  else if (change == 6 && rule && rule->match)
    g_clear_pointer(&rule->ops, g_strfreev);
  else if (change == 7)
    qs_config_add_repair(config, "uint8", id);
  else if (change == 8)
    qs_config_remove_repair(config, "uint8", id);
  else if (change == 9)
    config->options = options;
  else
    config->default_precision = precision;
}

static guint
count_notes(const char *text)
{
  guint count = 0;
  for (; (text = strstr(text, "# note")); text++)
    count++;
  return count;
}

static void
test_random_changes(void)
{
  static const char *const texts[] = {
      "# note\nversion: 1 # note\ncalibration:\n  method: mse # note\nrules:\n  # note\n"
      "  - op: [Add, Mul] # note\n    match: x*\n    precision: &p fp16\n\n  - # note\n    op:\n   "
      " - Relu\n"
      "    match: y\n    precision: *p\nnodes:\n  a: *p # note\n  ? b\n  : int8\n  c: &q\n    "
      "precision: int8\n"
      "    method: mse # note\n  d: *q\n  e: {<<: *q, precision: fp32}\nrepairs:\n  uint8:\n  - a "
      "# note\n  - b\n# note",
      "{\"version\": 1, # note\r\n \"nodes\": {\r\n  \"a\": \"fp16\", # note\r\n  \"b\": "
      "\"int8\"\r\n },\r\n"
      " \"rules\": [{\"op\": \"Add\", \"match\": \"x\", \"precision\": \"fp32\"}], \"repairs\": "
      "{\"uint8\": [\"a\", \"b\",]}}",
      "---\n# note\nFP16NodeInstanceNames: [a, b, # note\n  c]\nFP32NodeInstanceNames:\n- d\n",
  };
  g_autoptr(GRand) random = g_rand_new_with_seed(1);

  for (guint round = 0; round < 600; round++) {
    const char *start = texts[round % G_N_ELEMENTS(texts)];
    g_autoptr(QsConfig) config = parse("p.yaml", start);
    for (guint i = 0; i <= round % 17; i++)
      change_at_random(config, random);

    g_autofree char *text = qs_config_to_yaml(config, config->path);
    g_autoptr(QsConfig) again = parse("p.yaml", text);
    g_assert_true(qs_config_equal(again, config));
    g_assert_cmpuint(count_notes(text), ==, count_notes(start));
    if (strstr(text, NOT_EDITED))
      g_error("Round %u was not edited in place:\n%s", round, text);
  }
}

static void
test_glow(void)
{
  g_autoptr(QsConfig) config = parse("g.yaml", "FP16NodeInstanceNames: [109, 110, 109]\n");
  g_autoptr(QsConfig) expected = parse("p.yaml", "version: 2\nnodes: {109: fp16, 110: fp16}\n");
  g_assert_true(qs_config_equal(config, expected));

  expect_edit("FP16NodeInstanceNames: [109, 110] # x\n", "FP16NodeInstanceNames: [110, a] # x\n");
  expect_edit("FP16NodeInstanceNames: [109, 110]\n",
              "version: 2\ndefault: int8\nFP16NodeInstanceNames: [109]\nnodes:\n  \"110\": fp32\n");
}

static void
test_glow_export(void)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);
  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(2));
  qs_test_node(graph, "Relu", "x", "109");
  qs_test_node(graph, "Relu", "109", "b");
  qs_test_node(graph, "Sigmoid", "b", "c");
  qs_test_node(graph, "Shape", "c", "d");
  qs_test_finish(graph, "d");

  g_autoptr(QsConfig) config = parse("p.yaml", "version: 1\ndefault: fp16\n");
  g_auto(GStrv) none = NULL;
  g_assert_true(qs_config_write_glow(config, graph, scratch_path("g.yaml"), &none, NULL));
  g_autofree char *text = read_text(scratch_path("g.yaml"));
  g_assert_cmpstr(text, ==, "FP16NodeInstanceNames:\n  - \"109\"\n  - b\n  - c\n");
  g_assert_null(none[0]);

  g_autoptr(QsConfig) richer =
      parse("p.yaml", "version: 1\ndefault: int8\ntarget: builtin\n"
                      "rules: [{op: Relu, precision: fp16}]\nnodes: {b: fp32}\n");
  g_auto(GStrv) warnings = NULL;
  g_assert_true(qs_config_write_glow(richer, graph, scratch_path("g.yaml"), &warnings, NULL));
  g_autofree char *shorter = read_text(scratch_path("g.yaml"));
  g_autofree char *all = g_strjoinv("\n", warnings);
  g_assert_cmpstr(shorter, ==, "FP16NodeInstanceNames:\n  - \"109\"\n");
  g_assert_true(
      g_pattern_match_simple("*--default int8*\n*1 node loses its “fp32”: “b”.\n*: target.", all));
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/config-edit/values", test_values);
  g_test_add_func("/config-edit/removals", test_removals);
  g_test_add_func("/config-edit/anchors", test_anchors);
  g_test_add_func("/config-edit/other-folder", test_other_folder);
  g_test_add_func("/config-edit/broken-text-is-kept", test_broken_text_is_kept);
  g_test_add_func("/config-edit/glow", test_glow);
  g_test_add_func("/config-edit/glow-export", test_glow_export);
  g_test_add_func("/config-edit/random-changes", test_random_changes);
  return g_test_run();
}
