#include "core/runtime/view.h"
#include "tests/runtime/fixture.h"

#include <float.h>
#include <math.h>

static const QsEncoding encoding = {0.5f, 3};

static void
test_read_in_both_layouts(void)
{
  static const QsDtype dtypes[] = {QS_DTYPE_F32, QS_DTYPE_F16, QS_DTYPE_U8, QS_DTYPE_S8,
                                   QS_DTYPE_S16};
  enum {
    CHANNELS = 37,
    PIXELS = 300,
    IMAGE = CHANNELS * PIXELS
  };
  QsShape shape = QS_SHAPE(2, CHANNELS, 20, 15);
  g_autofree float *real = g_new(float, 2 * IMAGE);

  for (guint k = 0; k < 4 * G_N_ELEMENTS(dtypes); k++) {
    gboolean stored_last = k & 1, wanted_last = k >> 1 & 1;
    g_autoptr(QsTensor) tensor = qs_test_random_tensor(dtypes[k / 4], shape, 0, 100);
    QsView view = {tensor->dtype, &shape, stored_last, qs_tensor_edit(tensor)};
    qs_view_read(&view, encoding, wanted_last, real);

    for (gsize i = 0; i < tensor->count; i++) {
      gsize last = i / IMAGE * IMAGE + i % PIXELS * CHANNELS + i % IMAGE / PIXELS;
      double number = qs_tensor_get(tensor, stored_last ? last : i);
      g_assert_cmpfloat(real[wanted_last ? last : i], ==,
                        qs_dtype_is_float(view.dtype) ? number : (number - 3) * 0.5);
    }
  }
}

static void
test_read_packed_across_bytes(void)
{
  static const float expected[] = {0, 1.5f, 0.5f, 2, 1, 2.5f};
  guint8 numbers[] = {0x43, 0x65, 0x87};
  float real[6];

  qs_view_read(&(QsView){QS_DTYPE_U4, &QS_SHAPE(1, 2, 3), FALSE, numbers}, encoding, TRUE, real);
  g_assert_cmpmem(real, sizeof real, expected, sizeof expected);
}

static void
test_write_rounds_as_the_type_does(void)
{
  static const float real[] = {0.25f, 0.75f, -100, 2049, 1e5f};
  static const struct {
    QsDtype dtype;
    float expected[5];
  } cases[] = {
      {QS_DTYPE_F16, {0.25f, 0.75f, -100, 2048, INFINITY}},
      {QS_DTYPE_U8, {0, 1, -1.5f, 126, 126}},
      {QS_DTYPE_S16, {0, 1, -100, 2049, 16382}},
      {QS_DTYPE_S4, {0, 1, -5.5f, 2, 2}},
  };

  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    guint16 data[5];
    float found[5];
    QsView view = {cases[i].dtype, &QS_SHAPE(5), FALSE, data};
    qs_view_write(&view, encoding, real);
    qs_view_read(&view, encoding, FALSE, found);
    g_assert_cmpmem(found, sizeof found, cases[i].expected, sizeof found);
  }
}

static void
test_compare(void)
{
  guint8 bytes[] = {5, 7, 0, 0};
  float numbers[] = {1, NAN, 0, 0};
  const float reference[] = {1, 4, -FLT_MAX, -INFINITY};
  QsErrorSums sums = {10, 20};

  qs_view_compare(&(QsView){QS_DTYPE_U8, &QS_SHAPE(4), FALSE, bytes}, encoding, reference, &sums);
  g_assert_cmpfloat(sums.signal, ==, 10 + 17);
  g_assert_cmpfloat(sums.noise, ==, 20 + 4);
  qs_view_compare(&(QsView){QS_DTYPE_F32, &QS_SHAPE(4), FALSE, numbers}, encoding, reference,
                  &sums);
  g_assert_cmpfloat(sums.noise, ==, INFINITY);
}

static void
test_range(void)
{
  g_autoptr(QsTensor) tensor = qs_test_random_tensor(QS_DTYPE_F16, QS_SHAPE(9000), -1, 1);
  QsView view = {QS_DTYPE_F16, &tensor->shape, FALSE, qs_tensor_edit(tensor)};
  float min, max;

  qs_tensor_set(tensor, 0, NAN);
  qs_tensor_set(tensor, 5000, -2);
  qs_tensor_set(tensor, 8999, 3);
  qs_view_range(&view, &min, &max);
  g_assert_true(min == -2 && max == 3);
  view.shape = &QS_SHAPE(1);
  qs_view_range(&view, &min, &max);
  g_assert_true(min == INFINITY && max == -INFINITY);
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/view/read", test_read_in_both_layouts);
  g_test_add_func("/view/read-packed", test_read_packed_across_bytes);
  g_test_add_func("/view/write", test_write_rounds_as_the_type_does);
  g_test_add_func("/view/compare", test_compare);
  g_test_add_func("/view/range", test_range);
  return g_test_run();
}
