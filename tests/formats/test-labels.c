#include "core/formats/npz-writer.h"
#include "core/samples/samples.h"
#include "tests/formats/scratch.h"
#include "tests/support/builder.h"

#define PIXEL "P5 1 1 255 \x7f"

/* Images with the paths in @names, for a model of three classes. Returns: (transfer full) */
static QsSamples *
open_images(const char *folder, const char *names)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(17);
  g_auto(GStrv) list = g_strsplit(names, "|", -1);

  qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(1, 3, 1, 1));
  qs_test_node(graph, "Flatten", "x", "y");
  qs_test_finish(graph, "y");
  for (char **name = list; *name; name++) {
    g_autofree char *path = g_build_filename(folder, *name, NULL);
    scratch_write(path, PIXEL, -1);
  }
  return qs_samples_open(scratch_path(folder), graph, NULL, NULL);
}

/* @expected: a digit for each sample */
static void
expect_labels(const QsSamples *samples, const char *path, const char *expected)
{
  g_autoptr(GError) error = NULL;
  g_autoptr(QsSamples) labelled = qs_samples_with_labels(samples, path, &error);
  g_autoptr(GString) digits = g_string_new(NULL);

  g_assert_no_error(error);
  for (guint i = 0; i < qs_samples_count(labelled); i++)
    g_string_append_printf(digits, "%u", qs_samples_label(labelled, i));
  g_assert_cmpstr(digits->str, ==, expected);
}

static void
expect_rejected(const QsSamples *samples, const char *path, const char *pattern)
{
  GError *error = NULL;
  g_assert_null(qs_samples_with_labels(samples, path, &error));
  expect_error(&error, QS_ERROR_DATA, pattern);
}

static const char *
text(const char *content)
{
  return scratch_write("l.txt", content, -1);
}

static const char *
array(QsShape shape, const double *numbers)
{
  const char *path = scratch_path("l.npz");
  g_autoptr(QsNpzWriter) writer = qs_npz_writer_new(path, FALSE, NULL);
  g_autoptr(QsTensor) tensor = qs_test_tensor(QS_DTYPE_F32, shape, numbers);

  g_assert_true(qs_npz_writer_append(writer, "x", tensor, NULL));
  g_assert_true(qs_npz_writer_append(writer, "labels", tensor, NULL));
  g_assert_true(qs_npz_writer_finish(writer, NULL));
  return path;
}

static void
test_arrays(void)
{
  g_autoptr(QsSamples) samples = open_images("d", "a.pgm|b.pgm");

  g_assert_false(qs_samples_have_labels(samples));
  expect_labels(samples, array(QS_SHAPE(2), (double[]){2, 0}), "20");
  expect_labels(samples, array(QS_SHAPE(1, 2), (double[]){2, 0}), "20");
  expect_labels(samples, array(QS_SHAPE(2, 3), (double[]){0, 0, 1, 1, 0, 0}), "20");
  expect_rejected(samples, array(QS_SHAPE(2, 2), (double[]){0, 1, 1, 1}), "*at [1]: *single 1.");
  expect_rejected(samples, array(QS_SHAPE(2), (double[]){1, 3}), "*at [1]: 3 is not*0 to 2.");
  expect_rejected(samples, array(QS_SHAPE(2), (double[]){0.5, 1}), "*at [0]: 0.5 is not*");
  expect_rejected(samples, array(QS_SHAPE(3), (double[]){0, 1, 2}), "*l.npz” is 3, *is 2.");
}

static void
test_text(void)
{
  static const char *const texts[] = {
      "2\n0\n1\n",
      "\xef\xbb\xbflabel\r\n2\r\n\r\n0\r\n1",
      "# saved by NumPy\r2.0e+00\r0.0e+00\r1.0e+00\r",
      "[2, 0, 1]",
      ",0\n0,2\n1,0\n2,1\n",
      "\"\",\"x\"\n\"17\",2\n\"5\",0\n\"9\",1\n",
      "\tdigit\nx 10.pgm\t1\na.pgm\t2\nx 2.pgm\t0\n",
      "\t2\n\t0\n\t1\n",
      ",label\n0,2\n1,0\n2,1\n",
      "Label,note,File,size\n1,\"a, b\",x 10.pgm,2\n0,,x 2.pgm,2\n2,,a.pgm,1\n",
      "file;class\n\"./x 10.pgm\";1\nx 2.pgm;0\nother.pgm;2\n;\nsub\\a.pgm;2\n",
      "x 2 0\nx 10 1\na 2\n",
      "id,note,label\nx 2,\"two\nlines\",0\nx 10,\"a \"\"b\"\"\",1\na,,2",
  };
  g_autoptr(QsSamples) samples = open_images("d", "sub/a.pgm|x 2.pgm|x 10.pgm");

  for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
    expect_labels(samples, text(texts[i]), "201");
  expect_labels(samples,
                scratch_write("l.txt",
                              "\xff\xfe"
                              "2\0\n\0"
                              "0\0\n\0"
                              "1\0",
                              12),
                "201");
  expect_rejected(samples, text("2\ncat\n1\n"), "*l.txt”, line 2: “cat” is not the number*");
  expect_rejected(samples, text("2\n-1\n1\n"), "*line 2: -1 is not*");
  expect_rejected(samples, text("2\n0\n"), "*is 2, but*is 3.");
  expect_rejected(samples, text("0\n2\n0\n1\n"), "*is 4, but*is 3.*heading from pandas*");
  expect_rejected(samples, text("1\n2\n0\n1\n"), "*is 4, but*is 3.");
  expect_rejected(samples, text("file,label\np,0\nq,0\nr,0\n"), "*no label for “sub/a.pgm”.");
  expect_rejected(samples, text("file,label\na.pgm,N/A\n"), "*line 2: “N/A” is not*");
  expect_rejected(samples, text("a.pgm 1\n"), "*no label for “x 2.pgm”.");
  expect_rejected(samples, text("a.pgm 1\na.pgm 2\n"), "*several labels for “sub/a.pgm”.");

  g_autoptr(QsSamples) labelled = qs_samples_with_labels(samples, text(texts[0]), NULL);
  g_autoptr(QsSamples) last = qs_samples_subset(labelled, (guint[]){2}, 1);
  g_assert_cmpuint(qs_samples_label(last, 0), ==, 1);
}

static void
test_subfolders(void)
{
  /* The samples are in natural order, and the classes in the order of their bytes. */
  g_autoptr(QsSamples) named = open_images("n", "c9/a.pgm|c10/a.pgm|c10/deep/b.pgm|Z/a.pgm");
  expect_labels(named, scratch_path("n"), "0211");

  g_autoptr(QsSamples) numbered = open_images("u", "2/a.pgm|00/a.pgm");
  expect_labels(numbered, scratch_path("u"), "02");
  expect_rejected(numbered, scratch_path("n"), "*only to the samples in it.");

  g_autoptr(QsSamples) some = open_images("s", "n03/a.pgm|sea lion/a.pgm");
  expect_rejected(some, scratch_path("s"), "*in 2 subfolders, but the model has 3 classes*");
  expect_labels(some, text("sea lion\nn02 goldfish\nn03 shark, great white\n"), "20");
  expect_rejected(some, text("a\nb\nn03\n"), "*“sea lion” is not in the list*");
  expect_rejected(some, text("background\nsea lion\nn02\nn03\n"), "*lists 4 classes*has 3.");

  g_autoptr(QsSamples) loose = open_images("l", "0/a.pgm|b.pgm");
  expect_rejected(loose, scratch_path("l"), "“b.pgm” is in no subfolder*");
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/labels/arrays", test_arrays);
  g_test_add_func("/labels/text", test_text);
  g_test_add_func("/labels/subfolders", test_subfolders);
  return g_test_run();
}
