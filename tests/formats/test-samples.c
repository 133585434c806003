/* Files that NumPy itself writes and reads are in tests/python/test_formats.py. */
#include "core/formats/npz-writer.h"
#include "core/samples/samples.h"
#include "tests/formats/scratch.h"
#include "tests/formats/wire.h"
#include "tests/support/builder.h"

#include <math.h>

static QsGraph *
one_input(QsDtype dtype, QsShape shape)
{
  QsGraph *graph = qs_test_graph_new(17);
  qs_test_input(graph, "x", dtype, shape);
  qs_test_node(graph, "Identity", "x", "y");
  qs_test_finish(graph, "y");
  return graph;
}

static QsGraph *
two_inputs(void)
{
  QsGraph *graph = qs_test_graph_new(17);
  qs_test_input(graph, "a", QS_DTYPE_F32, QS_SHAPE(1, 2));
  qs_test_input(graph, "größe/b", QS_DTYPE_F32, QS_SHAPE(1));
  qs_test_node(graph, "Add", "a größe/b", "y");
  qs_test_finish(graph, "y");
  return graph;
}

static const char *
save_npy(const char *name, const char *type, const char *order, const char *shape, const void *data,
         gsize length)
{
  g_autofree char *text =
      g_strdup_printf("{'descr': '%s', 'fortran_order': %s, 'shape': %s}\n", type, order, shape);
  return wire_save(name,
                   JOIN(LITERAL("\x93NUMPY\1\0"), wire_literal((char[]){(char)strlen(text), 0}, 2),
                        wire_literal(text, strlen(text)), wire_literal(data, length)));
}

/* Holds 1, 2, 3 and so on. */
static const char *
save_counting(const char *name, const char *shape)
{
  return save_npy(name, "|u1", "False", shape, "\1\2\3\4\5\6\7\10", 8);
}

/* Each array holds 1, 2, 3 and so on. */
static const char *
save_npz(const char *first, QsShape first_shape, const char *second, QsShape second_shape)
{
  const double numbers[] = {1, 2, 3, 4, 5, 6};
  const char *path = scratch_path("d.npz");
  g_autoptr(QsNpzWriter) writer = qs_npz_writer_new(path, FALSE, NULL);
  g_autoptr(QsTensor) a = qs_test_tensor(QS_DTYPE_F64, first_shape, numbers);
  g_autoptr(QsTensor) b = qs_test_tensor(QS_DTYPE_S32, second_shape, numbers);

  g_assert_true(qs_npz_writer_append(writer, first, a, NULL));
  g_assert_true(qs_npz_writer_append(writer, second, b, NULL));
  g_assert_true(qs_npz_writer_finish(writer, NULL));
  return path;
}

/* Returns: (transfer full): "f32 1×2 [1, 2]; " for each tensor of each sample */
static char *
read_all(const char *path, const QsGraph *graph, GError **error)
{
  g_autoptr(QsSamples) samples = qs_samples_open(path, graph, NULL, error);
  if (!samples)
    return NULL;

  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(samples);
  g_autoptr(GString) text = g_string_new(qs_samples_are_stacked(samples) ? "stacked " : "");
  for (guint i = 0; i < qs_samples_count(samples); i++) {
    g_autoptr(GPtrArray) sample = qs_sample_reader_next(reader, error);
    if (!sample)
      return NULL;
    for (guint k = 0; k < sample->len; k++) {
      const QsTensor *tensor = g_ptr_array_index(sample, k);
      g_autofree char *type = qs_type_to_string(&(QsType){tensor->dtype, tensor->shape});
      g_autofree char *numbers = qs_tensor_to_string(tensor, 8);
      g_string_append_printf(text, "%s %s; ", type, numbers);
    }
  }
  return g_strdup(text->str);
}

static void
expect_samples(const char *path, const QsGraph *graph, const char *expected)
{
  g_autoptr(GError) error = NULL;
  g_autofree char *text = read_all(path, graph, &error);
  g_assert_no_error(error);
  g_assert_cmpstr(text, ==, expected);
}

static void
expect_rejected(const char *path, const QsGraph *graph, QsError code, const char *pattern)
{
  GError *error = NULL;
  g_assert_null(read_all(path, graph, &error));
  expect_error(&error, code, pattern);
}

static void
test_layouts(void)
{
  g_autoptr(QsGraph) graph = one_input(QS_DTYPE_F32, QS_SHAPE(2, 1));
  expect_samples(save_counting("d.npy", "(2, 1)"), graph, "f32 2×1 [1, 2]; ");
  expect_samples(save_counting("d.npy", "(4L, 1L)"), graph, "f32 2×1 [1, 2]; f32 2×1 [3, 4]; ");
  expect_samples(save_counting("d.npy", "(2, 2, 1)"), graph,
                 "stacked f32 2×1 [1, 2]; f32 2×1 [3, 4]; ");
  expect_rejected(save_counting("d.npy", "(3, 1)"), graph, QS_ERROR_DATA,
                  "*d.npy” has the shape 3×1, but the input “x” takes 2×1*");
  expect_rejected(save_counting("d.npy", "(2,)"), graph, QS_ERROR_DATA, "*shape 2,*");
  expect_rejected(save_counting("d.npy", "(0, 1)"), graph, QS_ERROR_DATA, "*no samples*");
  expect_rejected(save_counting("d.npy", "(10, 1)"), graph, QS_ERROR_FILE, "*d.npy*truncated*");
}

static void
test_free_first_axis(void)
{
  QsShape shape = QS_SHAPE(qs_dim_from_symbol("n"), 2);
  const char *path = save_counting("d.npy", "(2, 2)");
  g_autoptr(QsGraph) batched = one_input(QS_DTYPE_U8, shape);
  g_autoptr(QsGraph) timed = qs_test_graph_new(17);
  qs_test_input(timed, "x", QS_DTYPE_U8, shape);
  qs_test_node(timed, "Transpose", "x", "y");
  qs_test_finish(timed, "y");

  expect_samples(path, batched, "u8 1×2 [1, 2]; u8 1×2 [3, 4]; ");
  expect_samples(path, timed, "u8 2×2 [1, 2, 3, 4]; ");
  g_autoptr(QsSamples) samples = qs_samples_open(path, timed, NULL, NULL);
  g_assert_nonnull(strstr(qs_samples_reading(samples), "kept whole"));
  expect_samples(save_counting("d.npy", "(1, 2, 2)"), batched, "stacked u8 2×2 [1, 2, 3, 4]; ");
}

static void
test_encodings(void)
{
  g_autoptr(QsGraph) graph = one_input(QS_DTYPE_S8, QS_SHAPE(1, 3));
  expect_samples(save_npy("d.npy", ">i2", "True", "(2, 3)", "\0\1\0\4\0\2\0\5\0\3\xff\xfa", 12),
                 graph, "s8 1×3 [1, 2, 3]; s8 1×3 [4, 5, -6]; ");
  expect_rejected(save_npy("d.npy", "<f4", "False", "(2, 3)", (float[]){1, 2, 3, 4, 0.5f, 6}, 24),
                  graph, QS_ERROR_DATA, "*d.npy” holds 0.5 at [1, 1]*int8 input “x”*");
  expect_rejected(save_npy("d.npy", "|u1", "False", "(1, 3)", "\1\2\x80", 3), graph, QS_ERROR_DATA,
                  "*128 at [0, 2]*");
  expect_rejected(save_npy("d.npy", "|O", "False", "()", "", 0), graph, QS_ERROR_FILE,
                  "*Python objects*");

  g_autoptr(QsGraph) floats = one_input(QS_DTYPE_F32, QS_SHAPE(1));
  expect_rejected(save_npy("d.npy", "<f4", "False", "(2,)", (float[]){1, NAN}, 8), floats,
                  QS_ERROR_DATA, "*NaN at [1]*");
  expect_rejected(save_npy("d.npy", "<f8", "False", "(1,)", &(double){1e300}, 8), floats,
                  QS_ERROR_DATA, "*1e+300 at [0]*");
}

static void
test_names(void)
{
  g_autoptr(QsGraph) two = two_inputs();
  g_autoptr(QsGraph) one = one_input(QS_DTYPE_F32, QS_SHAPE(1, 2));

  expect_samples(save_npz("größe/b", QS_SHAPE(2), "a", QS_SHAPE(2, 2)), two,
                 "f32 1×2 [1, 2]; f32 1 [1]; f32 1×2 [3, 4]; f32 1 [2]; ");
  expect_rejected(save_npz("größe/b", QS_SHAPE(3), "a", QS_SHAPE(2, 2)), two, QS_ERROR_DATA,
                  "*d.npz*2 for the input “a”, but 3 for “größe/b”*");
  expect_rejected(save_npz("c", QS_SHAPE(2), "a", QS_SHAPE(2, 2)), two, QS_ERROR_DATA,
                  "*d.npz” has no array for the input “größe/b”. It has “c”, “a”.");
  expect_samples(save_npz("labels", QS_SHAPE(1), "images", QS_SHAPE(1, 2)), one,
                 "f32 1×2 [1, 2]; ");
  expect_rejected(save_npz("train", QS_SHAPE(1, 2), "test", QS_SHAPE(1, 2)), one, QS_ERROR_DATA,
                  "*no array for the input “x”*");
}

static GString *
float_tensor(const char *name, float number)
{
  return JOIN(wire_number(1, 1), wire_number(2, 1), wire_text(8, name), wire_bytes(9, &number, 4));
}

static void
test_folders(void)
{
  g_autoptr(QsGraph) graph = one_input(QS_DTYPE_F32, QS_SHAPE(1));
  expect_rejected(scratch_folder(), graph, QS_ERROR_FILE, "*has no .npz or .npy files*");

  wire_save("sets/test_data_set_10/input_0.pb", float_tensor("x", 10));
  wire_save("sets/test_data_set_9/input_0.pb", float_tensor("", 9));
  wire_save("sets/test_data_set_9/output_0.pb", float_tensor("y", -1));
  expect_samples(scratch_path("sets"), graph, "f32 1 [9]; f32 1 [10]; ");
  expect_samples(scratch_path("sets/test_data_set_9"), graph, "f32 1 [9]; ");

  save_counting("files/s10.npy", "(1,)");
  save_counting("files/s2.npy", "(2,)");
  scratch_write("files/._s2.npy", "junk", -1);
  scratch_write("files/notes.txt", "junk", -1);
  expect_samples(scratch_path("files"), graph, "f32 1 [1]; f32 1 [2]; f32 1 [1]; ");
}

static void
test_truncation(void)
{
  g_autoptr(QsGraph) graph = one_input(QS_DTYPE_F32, QS_SHAPE(1, 2));
  const char *paths[] = {save_npz("x", QS_SHAPE(2, 2), "labels", QS_SHAPE(2)),
                         save_counting("d.npy", "(4, 2)")};

  for (gsize i = 0; i < G_N_ELEMENTS(paths); i++) {
    g_autoptr(GBytes) whole = read_file(paths[i]);
    for (gsize length = 0; length < g_bytes_get_size(whole); length++)
      expect_rejected(scratch_write("cut", g_bytes_get_data(whole, NULL), (gssize)length), graph,
                      QS_ERROR_FILE, "*/cut”*");
  }
}

static void
test_replaced_file(void)
{
  g_autoptr(QsGraph) graph = one_input(QS_DTYPE_F32, QS_SHAPE(1, 2));
  g_autoptr(QsSamples) samples =
      qs_samples_open(save_counting("d.npy", "(4, 2)"), graph, NULL, NULL);
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(samples);
  GError *error = NULL;

  save_counting("d.npy", "(2, 4)");
  g_assert_null(qs_sample_reader_next(reader, &error));
  expect_error(&error, QS_ERROR_FILE, "*d.npy” has changed*");
}

static void
expect_range(const QsTensor *tensor, double low, double high)
{
  double min = INFINITY, max = -INFINITY;
  for (gsize i = 0; i < tensor->count; i++) {
    min = MIN(min, qs_tensor_get(tensor, i));
    max = MAX(max, qs_tensor_get(tensor, i));
  }
  g_assert_cmpfloat(min, ==, low);
  g_assert_cmpfloat(max, ==, high);
}

static void
test_random(void)
{
  const QsShape shape = QS_SHAPE(qs_dim_from_symbol("n"), 10000);
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);
  qs_test_input(graph, "x", QS_DTYPE_F32, shape);
  qs_test_input(graph, "ids", QS_DTYPE_S64, shape);
  qs_test_input(graph, "other", QS_DTYPE_S32, shape);
  qs_test_input(graph, "Attention_Mask", QS_DTYPE_F32, shape);
  qs_test_constant(graph, "table", QS_DTYPE_F32, QS_SHAPE(5), (double[]){1, 2, 3, 4, 5});
  qs_test_node(graph, "Gather", "table ids", "y");
  qs_test_finish(graph, "y");

  g_autoptr(QsSamples) samples = qs_samples_new_random(graph, 2, NULL);
  g_autoptr(QsSampleReader) reader = qs_sample_reader_new(samples);
  g_autoptr(QsSampleReader) other_reader = qs_sample_reader_new(samples);
  g_autoptr(GPtrArray) first = qs_sample_reader_next(reader, NULL);
  g_autoptr(GPtrArray) second = qs_sample_reader_next(reader, NULL);
  g_autoptr(GPtrArray) first_again = qs_sample_reader_next(other_reader, NULL);
  const QsTensor *x = g_ptr_array_index(first, 0);

  double sum = 0, squares = 0;
  for (gsize i = 0; i < x->count; i++) {
    sum += qs_tensor_get(x, i);
    squares += pow(qs_tensor_get(x, i), 2);
  }
  g_assert_true(qs_shape_equal(&x->shape, &QS_SHAPE(1, 10000)));
  g_assert_cmpfloat_with_epsilon(sum / 10000, 0, 0.05);
  g_assert_cmpfloat_with_epsilon(squares / 10000, 1, 0.05);
  g_assert_true(qs_tensor_equal(x, g_ptr_array_index(first_again, 0)));
  g_assert_false(qs_tensor_equal(x, g_ptr_array_index(second, 0)));
  expect_range(g_ptr_array_index(first, 1), 0, 4);
  expect_range(g_ptr_array_index(first, 2), 0, 1);
  expect_range(g_ptr_array_index(first, 3), 1, 1);
}

static void
test_subset(void)
{
  g_autoptr(QsGraph) graph = one_input(QS_DTYPE_F32, QS_SHAPE(1));
  const char *paths[] = {save_npz("x", QS_SHAPE(6), "other", QS_SHAPE(1, 2)),
                         save_counting("d.npy", "(6,)"), scratch_path("files"), NULL};
  save_counting("files/a.npy", "(3,)");
  save_npy("files/b.npy", "|u1", "True", "(3, 1)", "\4\5\6", 3);

  for (gsize i = 0; i < G_N_ELEMENTS(paths); i++) {
    g_autoptr(QsSamples) all = paths[i] ? qs_samples_open(paths[i], graph, NULL, NULL)
                                        : qs_samples_new_random(graph, 6, NULL);
    g_autoptr(QsSampleReader) in_order = qs_sample_reader_new(all);
    double numbers[6];
    for (guint k = 0; k < G_N_ELEMENTS(numbers); k++) {
      g_autoptr(GPtrArray) sample = qs_sample_reader_next(in_order, NULL);
      numbers[k] = qs_tensor_get(g_ptr_array_index(sample, 0), 0);
      g_assert_true(!paths[i] || numbers[k] == k + 1);
    }

    g_autoptr(QsSamples) some = qs_samples_subset(all, (guint[]){0, 1, 2, 4, 5}, 5);
    g_autoptr(QsSamples) fewer = qs_samples_subset(some, (guint[]){1, 3, 4, 4, 0}, 5);
    g_autoptr(QsSampleReader) reader = qs_sample_reader_new(fewer);
    const guint expected[] = {1, 4, 5, 5, 0};
    for (guint k = 0; k < G_N_ELEMENTS(expected); k++) {
      g_autoptr(GPtrArray) sample = qs_sample_reader_next(reader, NULL);
      g_assert_cmpfloat(qs_tensor_get(g_ptr_array_index(sample, 0), 0), ==, numbers[expected[k]]);
    }
  }
}

static void
test_writer(void)
{
  g_autoptr(QsGraph) graph = one_input(QS_DTYPE_F32, QS_SHAPE_UNKNOWN);
  g_autoptr(QsTensor) part = qs_test_tensor(QS_DTYPE_BF16, QS_SHAPE(1, 2), (double[]){1, 2});
  g_autoptr(QsTensor) misfit = qs_test_tensor(QS_DTYPE_F32, QS_SHAPE(1, 1), (double[]){1});
  const char *path = scratch_path("out.npz");

  for (int stacked = 0; stacked <= 1; stacked++) {
    g_autoptr(QsNpzWriter) writer = qs_npz_writer_new(path, stacked, NULL);
    for (int i = 0; i < 4; i++)
      g_assert_true(qs_npz_writer_append(writer, i % 2 ? "x" : "y", part, NULL));
    g_assert_true(qs_npz_writer_finish(writer, NULL));
    expect_samples(path, graph, stacked ? "f32 2×1×2 [1, 2, 1, 2]; " : "f32 2×2 [1, 2, 1, 2]; ");
  }

  QsNpzWriter *abandoned = qs_npz_writer_new(path, FALSE, NULL);
  g_assert_true(qs_npz_writer_append(abandoned, "x", part, NULL));
  g_assert_false(qs_npz_writer_keeps_apart(abandoned, "x"));
  g_assert_true(qs_npz_writer_append(abandoned, "x", misfit, NULL));
  g_assert_true(qs_npz_writer_keeps_apart(abandoned, "x"));
  qs_npz_writer_free(abandoned);
  expect_samples(path, graph, "f32 2×1×2 [1, 2, 1, 2]; ");
  g_assert_cmpuint(scratch_count(), ==, 1);
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/samples/layouts", test_layouts);
  g_test_add_func("/samples/free-first-axis", test_free_first_axis);
  g_test_add_func("/samples/encodings", test_encodings);
  g_test_add_func("/samples/names", test_names);
  g_test_add_func("/samples/folders", test_folders);
  g_test_add_func("/samples/truncation", test_truncation);
  g_test_add_func("/samples/replaced-file", test_replaced_file);
  g_test_add_func("/samples/random", test_random);
  g_test_add_func("/samples/subset", test_subset);
  g_test_add_func("/samples/writer", test_writer);
  return g_test_run();
}
