#include "tests/support/builder.h"

#include "core/graph/qdq.h"
#include "core/graph/text.h"

#include <math.h>

static void
test_half_rounds_to_even(void)
{
  static const struct {
    float number;
    guint16 half;
  } cases[] = {
      {1, 0x3c00},
      {-2, 0xc000},
      {65504, 0x7bff},
      {65519, 0x7bff},
      {65520, 0x7c00},
      {0x1p-24f, 0x0001},
      {0x1p-25f, 0x0000},
      {0x3p-25f, 0x0002},
      {1 + 0x1p-11f, 0x3c00},
      {1 + 0x3p-11f, 0x3c02},
      {0x1p-14f, 0x0400},
      {2047.5f, 0x6800},
  };

  for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
    g_assert_cmphex(qs_half_from_float(cases[i].number), ==, cases[i].half);
  for (guint half = 0; half <= G_MAXUINT16; half++)
    if (!isnan(qs_half_to_float((guint16)half)))
      g_assert_cmphex(qs_half_from_float(qs_half_to_float((guint16)half)), ==, half);
}

static void
test_packed_elements(void)
{
  g_autoptr(QsTensor) nibbles = qs_tensor_new_from_data(QS_DTYPE_S4, &QS_SHAPE(3), "\x8f\x07");

  g_assert_cmpuint(nibbles->n_bytes, ==, 2);
  g_assert_cmpint(qs_tensor_get_int(nibbles, 0), ==, -1);
  g_assert_cmpint(qs_tensor_get_int(nibbles, 1), ==, -8);
  g_assert_cmpint(qs_tensor_get_int(nibbles, 2), ==, 7);
}

static void
test_absurd_sizes_are_errors(void)
{
  g_autoptr(GError) error = NULL;

  g_assert_cmpint(qs_shape_count(&QS_SHAPE(G_MAXINT64, 2)), ==, -1);
  g_assert_null(qs_tensor_new(QS_DTYPE_F32, &QS_SHAPE(1 << 20, 1 << 20), &error));
  g_assert_error(error, QS_ERROR, QS_ERROR_MODEL);
}

static void
assert_real_weight(QsShape scale_shape, const double *scales, int axis, int block_size,
                   const double *expected)
{
  g_autoptr(QsGraph) graph = qs_test_graph_new(21);

  qs_test_constant(graph, "w", QS_DTYPE_S8, QS_SHAPE(2, 3), (double[]){1, 2, 3, -4, 5, 6});
  qs_test_constant(graph, "s", QS_DTYPE_F32, scale_shape, scales);
  QsNode *dq = qs_test_node(graph, "DequantizeLinear", "w s", "y");
  qs_node_set_attr(dq, qs_attr_new_int("axis", axis));
  qs_node_set_attr(dq, qs_attr_new_int("block_size", block_size));
  qs_test_finish(graph, "y");

  g_autoptr(QsTensor) real = qs_value_dup_real_weight(qs_node_output(dq, 0));
  for (gsize i = 0; i < 6; i++)
    g_assert_cmpfloat(qs_tensor_get(real, i), ==, expected[i]);
}

static void
test_weights_dequantize(void)
{
  assert_real_weight(QS_SHAPE_SCALAR, (double[]){2}, 1, 0, (double[]){2, 4, 6, -8, 10, 12});
  assert_real_weight(QS_SHAPE(2), (double[]){1, 10}, 0, 0, (double[]){1, 2, 3, -40, 50, 60});
  assert_real_weight(QS_SHAPE(3), (double[]){1, 2, 4}, -1, 0, (double[]){1, 4, 12, -4, 10, 24});
  assert_real_weight(QS_SHAPE(2, 2), (double[]){1, 2, 4, 8}, 1, 2,
                     (double[]){1, 2, 6, -16, 20, 48});
}

static void
test_names_stay_text(void)
{
  g_autofree char *text = qs_text_printable("a\x1b[2J\n\xff<b>é");

  g_assert_cmpstr(text, ==, "a\\x1b[2J\\x0a\xef\xbf\xbd<b>é");
  g_assert_cmpstr(qs_text_nearest("defualt", (const char *[]){"rules", "default", NULL}), ==,
                  "default");
  g_assert_null(qs_text_nearest("colour", (const char *[]){"rules", "default", NULL}));
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/numbers/half", test_half_rounds_to_even);
  g_test_add_func("/numbers/packed", test_packed_elements);
  g_test_add_func("/numbers/absurd-sizes", test_absurd_sizes_are_errors);
  g_test_add_func("/numbers/weights", test_weights_dequantize);
  g_test_add_func("/numbers/names", test_names_stay_text);
  return g_test_run();
}
