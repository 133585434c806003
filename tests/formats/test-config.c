#include "core/config/config-file.h"
#include "core/formats/npz-writer.h"
#include "tests/formats/scratch.h"

static QsConfig *
read_config(const char *path)
{
  g_autoptr(GError) error = NULL;
  QsConfig *config = qs_config_read(path, &error);
  g_assert_no_error(error);
  return config;
}

static const char *
write_config(const QsConfig *config, const char *name)
{
  g_autoptr(GError) error = NULL;
  const char *path = scratch_path(name);
  qs_config_write(config, path, &error);
  g_assert_no_error(error);
  return path;
}

static void
expect_config(const char *path, const QsConfig *expected)
{
  g_autoptr(QsConfig) config = read_config(path);
  g_assert_true(qs_config_equal(config, expected));
}

static void
expect_rejected(const char *text, const char *pattern)
{
  GError *error = NULL;
  g_assert_null(qs_config_read(scratch_write("p.yaml", text, -1), &error));
  g_autofree char *whole = g_strconcat("*p.yaml”, line ", pattern, "*", NULL);
  expect_error(&error, QS_ERROR_CONFIG, whole);
}

/* What version-1/precision.yaml says, with a calibration. */
static QsConfig *
make_config(void)
{
  QsConfig *config = qs_config_new();
  g_autoptr(QsCalibration) calibration =
      qs_calibration_new("0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef", 128);

  config->samples.ignores_model = TRUE;
  qs_calibration_add(calibration, "input", -1.5f, 2.25f);
  qs_calibration_add(calibration, "/größe\xff", 0, 6);
  qs_config_set_calibration(config, calibration);
  qs_config_set_target(config, "ort-x64@1.24");
  config->default_precision = QS_PRECISION_INT8;
  config->options.method = QS_METHOD_MINMAX;
  qs_config_add_rule(config, (const char *[]){"Softmax", "LayerNormalization", NULL}, NULL,
                     QS_PRECISION_FP32);
  qs_config_add_rule(config, NULL, "/layer4/*", QS_PRECISION_FP16);
  qs_config_set_node(config, "/conv1/Conv_output_0", QS_PRECISION_FP32);
  qs_config_set_node(config, "191", QS_PRECISION_KEEP);
  qs_config_set_node(config, "\xff", QS_PRECISION_FP16);
  return config;
}

/* Users have such files: they must open in every release, so never write the fixture anew. */
static void
test_version_1(void)
{
  g_autoptr(QsConfig) expected = make_config();
  g_autoptr(QsConfig) config = read_config(
      g_test_get_filename(G_TEST_DIST, "tests", "formats", "version-1", "precision.yaml", NULL));

  qs_config_set_calibration(expected, NULL);
  g_assert_true(qs_config_equal(config, expected));
  g_assert_cmpuint(((QsRule *)g_ptr_array_index(config->rules, 1))->line, ==, 10);
  g_assert_cmpuint(((QsNodeChoice *)g_ptr_array_index(config->nodes, 1))->line, ==, 14);
}

static void
test_round_trip(void)
{
  static const char *const ids[] = {
      "",      " a ",          "a: b",    "#x",           "*y",   "<<",    "null",
      "~",     "007",          "1e3",     "a\nb",         "\t",   "\"'\\", "- x",
      "[1,2]", "名前\xc2\x85", "\x1b[0m", "\xef\xbb\xbf", "true", "x\xc3",
  };
  g_autoptr(QsConfig) config = make_config();
  g_autofree char *long_id = g_strnfill(3000, 'x');

  qs_config_set_node(config, long_id, QS_PRECISION_FP16);
  for (gsize i = 0; i < G_N_ELEMENTS(ids); i++) {
    qs_config_set_node(config, ids[i], QS_PRECISION_INT8);
    qs_config_add_rule(config, (const char *[]){ids[i], NULL}, ids[i], QS_PRECISION_FP16);
  }
  expect_config(write_config(config, "a/p.yaml"), config);

  g_setenv("TZ", "Asia/Tokyo", TRUE);
  write_config(config, "b/p.yaml");
  g_autoptr(GBytes) first = read_file(scratch_path("a/p.calibration.npz"));
  g_autoptr(GBytes) second = read_file(scratch_path("b/p.calibration.npz"));
  g_assert_true(g_bytes_equal(first, second));
}

static void
test_spellings(void)
{
  static const char *const texts[] = {
      "\xef\xbb\xbfversion: 1\r\nrules:\r\n- op: Add, Mul\r\n  precision: FP16\r\nnodes:\r\n"
      "  012: Float16\r\n",
      "{\"nodes\": {\"012\": \"fp16\"}, \"version\": 1.0,\n"
      " \"rules\": [{\"op\": [\"Add\", \"Mul\"], \"precision\": \"fp16\"}], \"target\": null}",
      "---\nversion: '1'  # one\ndefault:\ncalibration:\nnodes: {012: &half fp16}\nrules:\n"
      "  - <<: {op: [Add, Mul], precision: int8}\n    precision: *half\n---\n",
  };
  g_autoptr(QsConfig) expected = qs_config_new();
  qs_config_add_rule(expected, (const char *[]){"Add", "Mul", NULL}, NULL, QS_PRECISION_FP16);
  qs_config_set_node(expected, "012", QS_PRECISION_FP16);
  expected->samples.ignores_model = TRUE;

  for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
    expect_config(scratch_write("p.yaml", texts[i], -1), expected);
}

static void
test_options(void)
{
  g_autoptr(QsConfig) config = read_config(scratch_write(
      "a/p.yaml",
      "version: 1\nreference: ../float.onnx\ncalibration: {method: Percentile, percentile: 99.9}\n"
      "quantizer: {per_channel: yes, smoothing: on}\n"
      "rules:\n- {op: Conv, precision: int8-dynamic}\n- {op: Conv, smoothing: off, method: "
      "entropy}\n"
      "nodes:\n  a: {method: mse, per_channel: false}\n  b: {precision: fp16}\n",
      -1));
  const QsNode a = {.id = (char *)"a", .name = (char *)"", .op = "Conv"};
  const QsNode b = {.id = (char *)"b", .name = (char *)"", .op = "Gemm"};
  QsQuantOptions of_a = qs_config_resolve_options(config, &a);
  QsQuantOptions of_b = qs_config_resolve_options(config, &b);

  g_assert_cmpint(qs_config_resolve(config, &a, NULL), ==, QS_PRECISION_DYNAMIC);
  g_assert_cmpint(qs_config_resolve(config, &b, NULL), ==, QS_PRECISION_FP16);
  g_assert_true(qs_quant_options_equal(&of_a, &(QsQuantOptions){.method = QS_METHOD_MSE,
                                                                .percentile = 99.9,
                                                                .per_channel = QS_SWITCH_OFF,
                                                                .smoothing = QS_SMOOTHING_OFF}));
  g_assert_true(qs_quant_options_equal(&of_b, &(QsQuantOptions){.method = QS_METHOD_PERCENTILE,
                                                                .percentile = 99.9,
                                                                .per_channel = QS_SWITCH_ON,
                                                                .smoothing = 0.5}));

  g_autoptr(QsConfig) copy = qs_config_copy(config);
  const char *path = write_config(copy, "b/c/p.yaml");
  g_autofree char *text = qs_config_to_yaml(copy, path);
  expect_config(path, config);
  g_assert_nonnull(strstr(text, "../../float.onnx"));
  qs_config_set_node_options(copy, "a", &(QsQuantOptions){0});
  g_assert_cmpuint(copy->nodes->len, ==, 1);
}

static void
test_mistakes(void)
{
  expect_rejected("", "1: *version: 2");
  expect_rejected("default: int8\n", "1: “version: 2” is missing");
  expect_rejected("repairs: []\nversion: 3\n", "2: Version 3 is for a newer");
  expect_rejected("version: one\n", "1: “one” is not a version");
  expect_rejected("version: 1\ndefualt: int8\n", "2: *“defualt”*“default”");
  expect_rejected("version: 1\ndefault: int3\n", "2: “int3” is not a precision");
  expect_rejected("version: 1\ndefault: [int8]\n", "2: *single value");
  expect_rejected("version: 1\ncalibration:\n  method: median\n",
                  "3: *one of minmax, *not “median”");
  expect_rejected("version: 1\ncalibration:\n  percentile: 0.999\n", "3: *above 50 and up to 100");
  expect_rejected("version: 1\nquantizer:\n  perchannel: no\n", "3: *“per_channel”");
  expect_rejected("version: 1\nnodes:\n  a: {}\n", "3: “a” has no “precision”");
  expect_rejected("version: 1\nrules:\n- ops: Add\n  precision: fp16\n", "3: *“ops”*“op”");
  expect_rejected("version: 1\nrules:\n- op: Add\n- precision: fp16\n", "3: *no “precision”");
  expect_rejected("version: 1\nrules:\n- op:\n  precision: fp16\n", "3: *one operator");
  expect_rejected("version: 1\nrules:\n- match:\n  precision: fp16\n", "3: *needs a pattern");
  expect_rejected("version: 1\nrules:\n- match: */fc\n", "3: *needs quotes");
  expect_rejected("version: 1\nrules:\n  op: Add\n", "3: *takes a list");
  expect_rejected("version: 1\nnodes:\n- a: fp16\n", "3: *key: value");
  expect_rejected("version: 1\nnodes:\n  a:\n", "3: “a” needs a precision");
  expect_rejected("version: 1\nnodes:\n  a: fp16\n  a: int8\n", "4: *already set on line 3");
  expect_rejected("version: 1\nnodes:\n  \"a\\0b\": fp16\n", "3: *zero byte");
  expect_rejected("version: 1\nnodes:\n\ta: fp16\n", "3: *not tabs");
  expect_rejected("version: 1\n# gr\xf6\xdf\n", "2: *not UTF-8");
  expect_rejected("```yaml\nversion: 1\n```\n", "1: *not valid YAML");
  expect_rejected("version:\u00a01\ndefault: int8\n", "2: *not valid YAML");
  expect_rejected("version: 1\n---\ndefault: int8\n", "3: A second document");
}

static void
test_bounds(void)
{
  g_autofree char *brackets = g_strnfill(100000, '[');
  expect_rejected(brackets, "1: *more than 32 levels");
  expect_rejected("version: 1\nnodes: &loop\n  <<: *loop\n",
                  "2: *too deeply; the limit is 32 levels.");

  g_autoptr(GString) text = g_string_new("version: 1\nnodes:\n  <<:\n  - &m0 {a: fp16}\n");
  for (int i = 0; i < 28; i++)
    g_string_append_printf(text, "  - &m%d {<<: [*m%d, *m%d, *m%d]}\n", i + 1, i, i, i);
  expect_rejected(text->str, "*aliases are expanded, the config is too large; the limit is 64");
}

static void
test_save_as(void)
{
  g_autoptr(QsConfig) first = make_config();
  const char *first_path = write_config(first, "first.yaml");
  g_autoptr(QsConfig) second = read_config(first_path);
  g_autoptr(QsCalibration) other = qs_calibration_new("", 1);

  qs_config_set_calibration(second, other);
  expect_config(write_config(second, "second.yaml"), second);
  expect_config(first_path, first);
}

static void
test_named_calibration(void)
{
  const char *path = scratch_write("p.yaml", "version: 1\ncalibration: {file: r.npz}\n", -1);
  g_autoptr(QsConfig) config = read_config(path);
  g_autoptr(QsConfig) calibrated = make_config();
  g_autofree char *text = qs_config_to_yaml(config, path);

  g_assert_null(config->calibration);
  g_assert_nonnull(strstr(text, "file: r.npz"));
  qs_config_set_calibration(config, calibrated->calibration);
  expect_config(write_config(config, "p.yaml"), config);
  g_assert_true(g_file_test(scratch_path("r.npz"), G_FILE_TEST_EXISTS));
  g_assert_cmpuint(scratch_count(), ==, 2);
}

static void
test_bad_calibration(void)
{
  const char *path = scratch_write("p.yaml", "version: 1\ncalibration: {file: r.npz}\n", -1);
  static const char *const patterns[] = {"*r.npz” is not a calibration*", "*r.npz*newer*"};

  for (int version = 1; version <= 3; version++) {
    g_autoptr(QsNpzWriter) writer = qs_npz_writer_new(scratch_path("r.npz"), FALSE, NULL);
    g_autoptr(QsTensor) number = qs_tensor_new_scalar(QS_DTYPE_S64, version);
    GError *error = NULL;
    g_assert_true(qs_npz_writer_append(writer, "version", number, NULL));
    g_assert_true(qs_npz_writer_finish(writer, NULL));
    g_assert_null(qs_config_read(path, &error));
    expect_error(&error, QS_ERROR_FILE, patterns[version == 3]);
  }
}

/* A damaged calibration is an error, or the damage was in a part that does not count. */
static void
test_damaged_calibration(void)
{
  g_autoptr(QsConfig) config = make_config();
  const char *path = write_config(config, "p.yaml");
  g_autoptr(GBytes) whole = read_file(scratch_path("p.calibration.npz"));
  gsize size = g_bytes_get_size(whole);

  for (gsize i = 0; i < size; i++) {
    g_autofree guint8 *bytes = g_memdup2(g_bytes_get_data(whole, NULL), size);
    GError *error = NULL;
    bytes[i] ^= 0x11;
    scratch_write("p.calibration.npz", bytes, (gssize)size);
    g_autoptr(QsConfig) again = qs_config_read(path, &error);
    if (again)
      g_assert_true(qs_config_equal(again, config));
    else
      expect_error(&error, QS_ERROR_FILE, "*p.calibration.npz*");
  }
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/config/version-1", test_version_1);
  g_test_add_func("/config/round-trip", test_round_trip);
  g_test_add_func("/config/spellings", test_spellings);
  g_test_add_func("/config/options", test_options);
  g_test_add_func("/config/mistakes", test_mistakes);
  g_test_add_func("/config/bounds", test_bounds);
  g_test_add_func("/config/save-as", test_save_as);
  g_test_add_func("/config/named-calibration", test_named_calibration);
  g_test_add_func("/config/bad-calibration", test_bad_calibration);
  g_test_add_func("/config/damaged-calibration", test_damaged_calibration);
  return g_test_run();
}
