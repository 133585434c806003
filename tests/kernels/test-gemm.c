/* Every kernel set against a plain triple loop. */
#include "core/kernels/gemm.h"
#include "tests/kernels/fixture.h"

#include <math.h>

typedef struct {
  gsize n_rows, n_columns, depth, n_taps, n_groups;
  gboolean is_depthwise;
} Sizes;

typedef struct {
  QsGemm gemm;
  gsize n_outputs;
} Problem;

static gboolean
coin(void)
{
  return g_test_rand_bit();
}

static void
add_float_operands(Problem *p, gsize n_inputs, gsize n_weights)
{
  QsEpilogue *e = &p->gemm.epilogue;

  p->gemm.input = random_floats(n_inputs, -1, 1);
  p->gemm.weights.data = random_floats(n_weights, -1, 1);
  e->type = QS_NUMBER_F32;
  e->alpha = coin() ? 1 : -0.75f;
  e->bias = coin() ? random_floats(e->stride, -1, 1) : NULL;
  e->residual = coin() ? random_floats(p->n_outputs, -1, 1) : NULL;
  p->gemm.activation.kind = coin() ? QS_UNARY_NEG : QS_UNARY_IDENTITY;
}

static void
add_integer_operands(Problem *p, gsize n_inputs, gsize n_weights)
{
  static const QsNumberType types[] = {QS_NUMBER_U8, QS_NUMBER_S8, QS_NUMBER_S32, QS_NUMBER_F32};
  QsEpilogue *e = &p->gemm.epilogue;
  gint16 *input = new_buffer(n_inputs + 1, sizeof *input);
  gint16 *zero_points = new_buffer(e->stride, sizeof *zero_points);
  gint32 *bias = new_buffer(e->stride, sizeof *bias);
  const guint8 *bytes = random_bytes(e->stride + 1);
  gboolean is_signed = coin();

  qs_kernels_available(0)->widen(random_bytes(n_inputs), is_signed,
                                 byte_value(bytes, is_signed, e->stride), input, n_inputs);
  p->gemm.input = input;
  p->gemm.has_signed_weights = coin();
  p->gemm.weight_zero_points = zero_points;
  p->gemm.weights.data = random_bytes(n_weights);
  for (gsize c = 0; c < e->stride; c++) {
    zero_points[c] = (gint16)byte_value(bytes, p->gemm.has_signed_weights, c);
    bias[c] = g_test_rand_int_range(-20000, 20000);
  }
  e->type = types[g_test_rand_int_range(0, 4)];
  e->integer_bias = bias;
  e->scale = random_floats(e->stride, 1e-4, 2e-3);
  e->bias = random_floats(e->stride, -9, 9);
  e->rounding = e->type == QS_NUMBER_U8 ? (QsRounding){101, 3, 255} : (QsRounding){-7, -128, 120};
}

static Problem
new_problem(const QsKernels *kernels, gboolean is_integer, Sizes s)
{
  gsize stride = s.n_groups * s.depth + 1, n_columns = s.n_groups * s.n_columns;
  gsize depth = s.n_taps * (s.is_depthwise ? 1 : s.depth);
  size_t *taps = new_buffer(s.n_taps, sizeof *taps);
  Problem p = {
      .gemm = {kernels, is_integer, s.is_depthwise, .taps = taps, .n_taps = s.n_taps,
               .depth = s.depth, .n_groups = s.n_groups, .n_columns = s.n_columns,
               .rows = {s.n_rows, 3, 2, stride, 3 * stride, 6 * stride},
               .epilogue = {.stride = n_columns, .low = coin() ? -1 : -INFINITY, .high = 60}},
      .n_outputs = s.n_rows * n_columns,
  };

  p.gemm.weights =
      coin() ? (QsWeights){NULL, 1, depth, s.n_taps} : (QsWeights){NULL, n_columns, 1, 1};
  for (gsize t = 0; t < s.n_taps; t++)
    taps[t] = t * 5;
  gsize n_inputs = s.n_rows * stride - 1 + taps[s.n_taps - 1];
  (is_integer ? add_integer_operands : add_float_operands)(&p, n_inputs, depth * n_columns);
  p.gemm.epilogue.output = new_buffer(p.n_outputs, qs_number_size(p.gemm.epilogue.type));
  return p;
}

static double
naive_sum(const Problem *p, gsize row, gsize column)
{
  const QsGemm *g = &p->gemm;
  gsize depth = g->is_depthwise ? 1 : g->depth;
  gsize first = row * g->rows.stride + (g->is_depthwise ? column : column / g->n_columns * depth);
  double sum = 0;

  for (gsize t = 0; t < g->n_taps; t++)
    for (gsize k = 0; k < depth; k++) {
      gsize x = first + g->taps[t] + k;
      gsize w = column * p->gemm.weights.column_stride +
                (p->gemm.weights.n_pixels > 1 ? k * g->n_taps + t
                                              : (t * depth + k) * p->gemm.weights.depth_stride);
      if (g->is_integer)
        sum += ((const gint16 *)g->input)[x] *
               (byte_value(p->gemm.weights.data, g->has_signed_weights, w) -
                g->weight_zero_points[column]);
      else
        sum += (double)((const float *)g->input)[x] * ((const float *)p->gemm.weights.data)[w];
    }
  return sum;
}

static void
check_output(const Problem *p, gsize at)
{
  const QsEpilogue *e = &p->gemm.epilogue;
  gsize column = at % e->stride;
  double sum = naive_sum(p, at / e->stride, column);

  if (!p->gemm.is_integer) {
    double y =
        sum * e->alpha + (e->bias ? e->bias[column] : 0) + (e->residual ? e->residual[at] : 0);
    y = CLAMP(y, e->low, e->high) * (p->gemm.activation.kind == QS_UNARY_NEG ? -1 : 1);
    assert_close(((const float *)e->output)[at], y, 1e-6,
                 (double)(p->gemm.depth * p->gemm.n_taps) + 1);
    return;
  }
  sum += e->integer_bias[column];
  float y = (float)sum * e->scale[column] + e->bias[column];
  if (e->type == QS_NUMBER_S32)
    g_assert_cmpint(((const gint32 *)e->output)[at], ==, (gint64)sum);
  else if (e->type == QS_NUMBER_F32)
    g_assert_cmpfloat(((const float *)e->output)[at], ==, CLAMP(y, e->low, e->high));
  else
    g_assert_cmpint(byte_value(e->output, e->type == QS_NUMBER_S8, at), ==,
                    CLAMP(lrintf(y) + e->rounding.zero_point, e->rounding.low, e->rounding.high));
}

static void
solve_and_check(Problem *p, QsThreads *threads)
{
  if (coin()) {
    void *packed = new_buffer(qs_gemm_packed_size(&p->gemm), 1);
    qs_gemm_pack(&p->gemm, packed, threads);
    p->gemm.packed = packed;
  }
  qs_gemm_run(&p->gemm, new_buffer(qs_gemm_scratch_size(&p->gemm, threads), 1), threads);
  for (gsize at = 0; at < p->n_outputs; at++)
    check_output(p, at);
  free_buffers();
}

static void
check(const QsKernels *kernels, Sizes sizes, QsThreads *threads)
{
  for (gboolean is_integer = FALSE; is_integer <= TRUE; is_integer++) {
    Problem p = new_problem(kernels, is_integer, sizes);
    solve_and_check(&p, threads);
  }
}

static const gsize widths[] = {1, 2, 7, 8, 9, 15, 16, 17, 24, 31, 32, 35};

static void
test_ragged(const QsKernels *kernels)
{
  static const gsize depths[] = {1, 2, 3, 7, 8, 9, 16, 17, 33};

  for (gsize n_rows = 1; n_rows <= 13; n_rows++)
    for (gsize w = 0; w < G_N_ELEMENTS(widths); w++)
      for (gsize d = 0; d < G_N_ELEMENTS(depths); d++)
        check(kernels, (Sizes){n_rows, widths[w], depths[d], coin() ? 1 : 3, coin() ? 1 : 2}, NULL);
}

static void
test_depthwise(const QsKernels *kernels)
{
  for (gsize n_rows = 1; n_rows <= 9; n_rows++)
    for (gsize w = 0; w < G_N_ELEMENTS(widths); w++)
      for (gsize n_taps = 1; n_taps <= 25; n_taps = n_taps * 2 + n_taps / 4)
        check(kernels, (Sizes){n_rows, widths[w], widths[w], n_taps, 1, TRUE}, NULL);
}

static void
test_blocks_and_threads(const QsKernels *kernels)
{
  QsThreads *threads = qs_threads_new(3);

  g_assert_cmpuint(qs_threads_count(threads), ==, 3);
  check(kernels, (Sizes){533, 37, 21, 3, 2}, threads);
  check(kernels, (Sizes){7, 150, 130, 9, 1}, threads);
  check(kernels, (Sizes){1, 300, 1031, 1, 1}, threads);
  check(kernels, (Sizes){701, 40, 40, 9, 1, TRUE}, threads);
  qs_threads_free(threads);
}

/* The largest products that 8-bit numbers with zero points can give, all of one sign. */
static void
test_no_saturation(const QsKernels *kernels)
{
  enum {
    DEPTH = 33000
  };
  Problem p = new_problem(kernels, TRUE, (Sizes){1, 1, DEPTH, 1, 1});
  gint32 *result = new_buffer(1, sizeof *result);

  for (gsize k = 0; k < DEPTH; k++)
    ((gint16 *)p.gemm.input)[k] = 255;
  memset((void *)p.gemm.weights.data, 0x80, DEPTH);
  p.gemm.has_signed_weights = TRUE;
  p.gemm.weight_zero_points = (gint16[]){127};
  p.gemm.epilogue.type = QS_NUMBER_S32;
  p.gemm.epilogue.output = result;
  g_assert_cmpfloat(naive_sum(&p, 0, 0), ==, -255.0 * 255 * DEPTH);
  solve_and_check(&p, NULL);
}

/* The model of vpmaddubsw: pairs of stored numbers are clamped, and zero points corrected later. */
static gint32
saturating_sum(const QsGemm *g, gsize row, gsize column)
{
  const gint16 *input = (const gint16 *)g->input + row * g->rows.stride;
  gsize depth = g->n_taps * g->depth;
  gint32 sum = 0, pair = 0;

  for (gsize i = 0; i < depth; i++) {
    gsize tap = g->has_signed_weights ? i / g->depth : i % g->n_taps;
    gsize channel = g->has_signed_weights ? i % g->depth : i / g->n_taps;
    int x = input[g->taps[tap] + channel] + g->input_zero_point;
    int w = byte_value(g->weights.data, g->has_signed_weights,
                       column * depth + channel * g->n_taps + tap);
    int w_zero = g->weight_zero_points[column];
    pair += x * w;
    sum += g->input_zero_point * (w_zero - w) - w_zero * x;
    if (i % 2 == 1 || i + 1 == depth) {
      sum += CLAMP(pair, G_MININT16, G_MAXINT16);
      pair = 0;
    }
  }
  return sum;
}

/* Returns: how many results differ from the exact ones */
static guint
check_saturation(const QsKernels *kernels, Sizes s)
{
  Problem p = new_problem(kernels, TRUE, s);
  QsGemm *g = &p.gemm;
  gsize n_inputs = s.n_rows * g->rows.stride - 1 + g->taps[s.n_taps - 1];
  gint32 *sums = new_buffer(p.n_outputs, sizeof *sums);
  guint n_wrong = 0;

  g->saturates = TRUE;
  g->input_zero_point = byte_value(random_bytes(1), !g->has_signed_weights, 0);
  kernels->widen(random_bytes(n_inputs), !g->has_signed_weights, g->input_zero_point,
                 (gint16 *)g->input, n_inputs);
  g->weights = (QsWeights){g->weights.data, 1, s.n_taps * s.depth, s.n_taps};
  g->epilogue.type = QS_NUMBER_S32;
  g->epilogue.output = sums;
  qs_gemm_run(g, new_buffer(qs_gemm_scratch_size(g, NULL), 1), NULL);
  for (gsize at = 0; at < p.n_outputs; at++) {
    gsize row = at / s.n_columns, column = at % s.n_columns;
    gint32 sum = sums[at] - g->epilogue.integer_bias[column];
    g_assert_cmpint(sum, ==, saturating_sum(g, row, column));
    n_wrong += sum != naive_sum(&p, row, column);
  }
  free_buffers();
  return n_wrong;
}

static void
test_emulated_saturation(const QsKernels *kernels)
{
  guint n_wrong = 0;

  for (gsize n_rows = 1; n_rows <= 13; n_rows += 3)
    for (gsize w = 0; w < G_N_ELEMENTS(widths); w++)
      for (gsize depth = 1; depth <= 9; depth++)
        n_wrong += check_saturation(kernels, (Sizes){n_rows, widths[w], depth, coin() ? 1 : 3, 1});
  g_assert_cmpuint(n_wrong, >, 1000);
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  add_kernel_test("gemm/ragged", test_ragged);
  add_kernel_test("gemm/depthwise", test_depthwise);
  add_kernel_test("gemm/blocks-and-threads", test_blocks_and_threads);
  add_kernel_test("gemm/no-saturation", test_no_saturation);
  add_kernel_test("gemm/emulated-saturation", test_emulated_saturation);
  return g_test_run();
}
