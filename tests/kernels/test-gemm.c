/* Every kernel set against a plain triple loop. */
#include "core/kernels/gemm.h"
#include "tests/kernels/fixture.h"

#include <math.h>

typedef struct {
  gsize n_rows, n_columns, depth, n_taps, n_groups;
  gboolean is_depthwise;
} Sizes;

/* The kernels get an integer input in the form that their method takes, made from @bytes. */
typedef struct {
  QsGemm gemm;
  guint8 *bytes;
  float *real_weights;
  gsize n_inputs, n_weights, n_outputs;
  gboolean must_group;
} Problem;

static gboolean
coin(void)
{
  return g_test_rand_bit();
}

static void
add_float_operands(Problem *p)
{
  const QsKernels *scalar = qs_kernels_available(0);
  QsEpilogue *e = &p->gemm.epilogue;

  p->gemm.input = random_floats(p->n_inputs, -1, 1);
  p->gemm.weights.data = p->real_weights = random_floats(p->n_weights, -1, 1);
  if (!p->gemm.is_depthwise && coin() && coin()) {
    guint16 *halves = new_buffer(p->n_weights, sizeof *halves);
    scalar->to_half(p->real_weights, halves, p->n_weights);
    scalar->from_half(halves, p->real_weights, p->n_weights);
    p->gemm.weights.data = halves;
    p->gemm.has_half_weights = TRUE;
  }
  e->type = QS_NUMBER_F32;
  e->alpha = coin() ? 1 : -0.75f;
  e->bias = coin() ? random_floats(e->stride, -1, 1) : NULL;
  e->residual = coin() ? random_floats(p->n_outputs, -1, 1) : NULL;
  p->gemm.activation.kind = coin() ? QS_UNARY_NEG : QS_UNARY_IDENTITY;
}

static void
add_integer_operands(Problem *p)
{
  static const QsNumberType types[] = {QS_NUMBER_U8, QS_NUMBER_S8, QS_NUMBER_S32, QS_NUMBER_F32};
  QsEpilogue *e = &p->gemm.epilogue;
  gint16 *zero_points = new_buffer(e->stride, sizeof *zero_points);
  gint32 *bias = new_buffer(e->stride, sizeof *bias);
  const guint8 *bytes = random_bytes(e->stride + 1);
  gboolean is_symmetric = coin();

  p->bytes = random_bytes(p->n_inputs);
  p->gemm.has_signed_input = coin();
  p->gemm.input_zero_point = byte_value(bytes, p->gemm.has_signed_input, e->stride);
  p->gemm.has_signed_weights = coin();
  p->gemm.weight_zero_points = zero_points;
  p->gemm.weights.data = random_bytes(p->n_weights);
  for (gsize c = 0; c < e->stride; c++) {
    zero_points[c] = is_symmetric ? 0 : (gint16)byte_value(bytes, p->gemm.has_signed_weights, c);
    bias[c] = g_test_rand_int_range(-20000, 20000);
  }
  e->type = types[g_test_rand_int_range(0, 4)];
  e->integer_bias = bias;
  e->scale = random_floats(e->stride, 1e-4, 2e-3);
  e->bias = random_floats(e->stride, -9, 9);
  e->rounding = e->type == QS_NUMBER_U8 ? (QsRounding){101, 3, 255} : (QsRounding){-7, -128, 120};
}

/* For a problem that has its sizes. */
static void
add_operands(Problem *p)
{
  QsGemm *g = &p->gemm;

  g->epilogue = (QsEpilogue){
      .stride = g->n_groups * g->n_columns, .low = coin() ? -1 : -INFINITY, .high = 60};
  p->n_weights = g->epilogue.stride * g->n_taps * (g->is_depthwise ? 1 : g->depth);
  p->n_outputs = g->rows.count * g->epilogue.stride;
  (g->is_integer ? add_integer_operands : add_float_operands)(p);
  g->epilogue.output = new_buffer(p->n_outputs, qs_number_size(g->epilogue.type));
}

static gsize
row_start(const QsRows *rows, gsize row)
{
  gsize line = row / rows->width;

  return line / rows->height * rows->image_stride + line % rows->height * rows->line_stride +
         row % rows->width * rows->stride;
}

static Problem
new_problem(const QsKernels *kernels, gboolean is_integer, Sizes s)
{
  gsize stride = s.n_groups * s.depth + coin(), line = 3 * stride + (coin() ? 0 : 4);
  gsize depth = s.n_taps * (s.is_depthwise ? 1 : s.depth);
  size_t *taps = new_buffer(s.n_taps, sizeof *taps);
  Problem p = {.gemm = {kernels, is_integer, s.is_depthwise, .taps = taps, .n_taps = s.n_taps,
                        .depth = s.depth, .n_groups = s.n_groups, .n_columns = s.n_columns,
                        .rows = {s.n_rows, 3, 2, stride, line, 2 * line}}};

  p.gemm.weights = coin() ? (QsWeights){NULL, 1, depth, s.n_taps}
                          : (QsWeights){NULL, s.n_groups * s.n_columns, 1, 1};
  for (gsize t = 0; t < s.n_taps; t++)
    taps[t] = t * 5;
  p.n_inputs = row_start(&p.gemm.rows, s.n_rows - 1) + taps[s.n_taps - 1] + s.n_groups * s.depth;
  add_operands(&p);
  return p;
}

/* A padded image with 3x3 filters. */
static Problem
new_convolution(const QsKernels *kernels, gboolean is_integer, QsGemmMethod method, QsRows rows,
                gsize n_columns)
{
  Problem p = {.gemm = {kernels, is_integer, .method = method, .rows = rows, .n_taps = 3,
                        .depth = 3 * rows.stride, .n_groups = 1, .n_columns = n_columns,
                        .weights = {NULL, 1, 9 * rows.stride, 9}}};
  gsize side = qs_gemm_tile_side(&p.gemm), line = (qs_round_up(rows.width, side) + 2) * rows.stride;
  size_t *taps = new_buffer(3, sizeof *taps);

  for (gsize t = 0; t < 3; t++)
    taps[t] = t * line;
  p.gemm.taps = taps;
  p.gemm.rows.line_stride = line;
  p.gemm.rows.image_stride = (qs_round_up(rows.height, side) + 2) * line;
  p.n_inputs = rows.count / (rows.width * rows.height) * p.gemm.rows.image_stride;
  add_operands(&p);
  p.gemm.has_signed_weights = TRUE;
  if (is_integer)
    memset((void *)p.gemm.weight_zero_points, 0, n_columns * sizeof(gint16));
  return p;
}

static double
naive_sum(const Problem *p, gsize row, gsize column)
{
  const QsGemm *g = &p->gemm;
  gsize depth = g->is_depthwise ? 1 : g->depth, n_pixels = g->weights.n_pixels;
  gsize first =
      row_start(&g->rows, row) + (g->is_depthwise ? column : column / g->n_columns * depth);
  gsize n_channels = g->n_taps * depth / n_pixels, pixel = 0, channel = 0;
  double sum = 0;

  for (gsize t = 0; t < g->n_taps; t++)
    for (gsize x = first + g->taps[t], end = x + depth; x < end; x++) {
      gsize w = column * g->weights.column_stride +
                (channel * n_pixels + pixel) * g->weights.depth_stride;
      if (g->is_integer)
        sum +=
            (byte_value(p->bytes, g->has_signed_input, x) - g->input_zero_point) *
            (byte_value(g->weights.data, g->has_signed_weights, w) - g->weight_zero_points[column]);
      else
        sum += (double)((const float *)g->input)[x] * p->real_weights[w];
      if (++channel == n_channels) {
        channel = 0;
        pixel++;
      }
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

/* Returns FALSE if the weights cannot be packed. */
static gboolean
solve(Problem *p, QsThreads *threads)
{
  QsGemm *g = &p->gemm;
  gboolean is_packed = g->method != QS_GEMM_PLAIN || coin();

  if (g->method == QS_GEMM_PLAIN && (g->saturates || coin() || coin()))
    g->method = qs_gemm_choose(g, is_packed);
  if (g->method == QS_GEMM_BYTES) {
    g->input = p->bytes;
  } else if (g->is_integer) {
    gint16 *input = new_buffer(p->n_inputs + 1, sizeof *input);
    g->kernels->widen(p->bytes, g->has_signed_input, g->input_zero_point, input, p->n_inputs);
    g->input = input;
  }
  if (is_packed) {
    void *packed = new_buffer(qs_gemm_packed_size(g), 1);
    if (!qs_gemm_pack(g, packed, threads))
      return FALSE;
    g->groups_pairs = g->method == QS_GEMM_BYTES && !g->saturates &&
                      !g->kernels->products.bytes.multiply && (p->must_group || coin());
    gsize size = qs_gemm_excess_size(g, packed);
    void *excess = size ? new_buffer(size, 1) : NULL;
    if (excess)
      qs_gemm_move_excess(g, packed, excess);
    g->packed = packed;
    g->excess = excess;
  }
  qs_gemm_run(g, new_buffer(qs_gemm_scratch_size(g, threads), 1), threads);
  return TRUE;
}

static void
solve_and_check(Problem *p, QsThreads *threads)
{
  g_assert_true(solve(p, threads));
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
  static const gsize depths[] = {1, 2, 3, 7, 8, 9, 16, 17, 36};

  for (gsize n_rows = 1; n_rows <= 19; n_rows++)
    for (gsize w = 0; w < G_N_ELEMENTS(widths); w++)
      for (gsize d = (n_rows + w) % 3; d < G_N_ELEMENTS(depths); d += 3)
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

static void
give_sums(Problem *p)
{
  p->gemm.epilogue.type = QS_NUMBER_S32;
  p->gemm.epilogue.output = new_buffer(p->n_outputs, sizeof(gint32));
}

static void
fill(Problem *p, guint8 input, gint8 weight)
{
  memset(p->bytes, input, p->n_inputs);
  memset((void *)p->gemm.weights.data, weight, p->n_weights);
  p->gemm.has_signed_input = FALSE;
  p->gemm.has_signed_weights = TRUE;
  p->gemm.input_zero_point = 0;
  give_sums(p);
}

/* The largest products that 8-bit numbers with zero points can give, all of one sign. */
static void
test_no_saturation(const QsKernels *kernels)
{
  enum {
    DEPTH = 33000
  };

  for (gboolean is_fastest = FALSE; is_fastest <= TRUE; is_fastest++) {
    Problem p = new_problem(kernels, TRUE, (Sizes){2, 1, DEPTH, 1, 1});
    fill(&p, 255, -128);
    p.gemm.weight_zero_points = (gint16[]){127};
    if (is_fastest)
      p.gemm.method = qs_gemm_choose(&p.gemm, TRUE);
    g_assert_cmpfloat(naive_sum(&p, 0, 0), ==, -255.0 * 255 * DEPTH);
    solve_and_check(&p, NULL);
  }
}

/* Four weights at, and just past, what int16 holds with inputs of 255; in every order. */
static void
test_edges_of_int16(const QsKernels *kernels)
{
  static const gint8 edges[][4] = {
      {32, 32, 32, 32},   {33, 32, 32, 32},     {-32, -32, -32, -32}, {-33, -32, -32, -32},
      {127, 1, -128, 0},  {127, 2, -127, -1},   {-128, -1, 127, 1},   {64, 65, 0, 0},
      {-64, -65, 127, 0}, {127, 127, 127, 127},
  };
  static const gsize places[] = {0, 1, 4, 5};

  for (gsize i = 0; i < 4 * G_N_ELEMENTS(edges); i++) {
    Problem p = new_problem(kernels, TRUE, (Sizes){5, 1, 16, 1, 1});
    fill(&p, 255, 0);
    for (gsize k = 0; k < 4; k++) {
      gint8 weight = edges[i / 4][(i + k) % 4];
      ((gint8 *)p.gemm.weights.data)[places[k]] = weight;
      /* Weights of the other sign must not make up for these. */
      p.bytes[places[k]] = weight > 0 ? 255 : 0;
      p.bytes[p.gemm.rows.stride + places[k]] = weight < 0 ? 255 : 0;
    }
    p.gemm.weight_zero_points = (gint16[]){0};
    p.gemm.method = qs_gemm_choose(&p.gemm, TRUE);
    p.must_group = TRUE;
    solve_and_check(&p, NULL);
  }
}

static void
test_winograd(const QsKernels *kernels)
{
  static const QsRows images[] = {
      {1, 1, 1, 32}, {30, 5, 3, 34}, {16, 4, 4, 46}, {63, 7, 9, 32}, {18 * 19, 19, 18, 32},
  };
  QsThreads *threads = qs_threads_new(2);

  for (gsize i = 0; kernels->products.floats.scatter && i < 4 * G_N_ELEMENTS(images); i++) {
    Problem p = new_convolution(kernels, i % 2, i / 2 % 2 ? QS_GEMM_WINOGRAD_2 : QS_GEMM_WINOGRAD_4,
                                images[i / 4], images[i / 4].count > 50 ? 3 : 35);
    solve_and_check(&p, coin() ? threads : NULL);
  }
  qs_threads_free(threads);
}

/* 114 channels of the largest products are the most that the large tile's 26 bits hold. */
static void
test_winograd_extremes(const QsKernels *kernels)
{
  static const struct {
    QsGemmMethod method;
    gsize n_channels;
    gboolean fits;
  } cases[] = {
      {QS_GEMM_WINOGRAD_4, 114, TRUE},
      {QS_GEMM_WINOGRAD_4, 116, FALSE},
      {QS_GEMM_WINOGRAD_2, 1826, TRUE},
  };

  for (gsize i = 0; kernels->products.words.scatter && i < G_N_ELEMENTS(cases); i++) {
    Problem p =
        new_convolution(kernels, TRUE, cases[i].method, (QsRows){16, 4, 4, cases[i].n_channels}, 1);
    fill(&p, 255, -128);
    if (cases[i].fits)
      solve_and_check(&p, NULL);
    else
      g_assert_false(solve(&p, NULL));
  }

  QsGemm deep = {kernels,           TRUE,          .rows = {64, 8, 8}, .n_taps = 3,
                 .depth = 3 * 1828, .n_groups = 1, .n_columns = 64,    .has_signed_weights = TRUE};
  g_assert_cmpint(qs_gemm_choose_for_3x3(&deep), ==, qs_gemm_choose(&deep, TRUE));
}

/* The model of vpmaddubsw: pairs of stored numbers are clamped, and zero points corrected later. */
static gint32
saturating_sum(const Problem *p, gsize row, gsize column)
{
  const QsGemm *g = &p->gemm;
  const guint8 *input = p->bytes + row_start(&g->rows, row);
  gsize depth = g->n_taps * g->depth;
  gint32 sum = 0, pair = 0;

  for (gsize i = 0; i < depth; i++) {
    gsize tap = g->has_signed_weights ? i / g->depth : i % g->n_taps;
    gsize channel = g->has_signed_weights ? i % g->depth : i / g->n_taps;
    int x = byte_value(input, g->has_signed_input, g->taps[tap] + channel);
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
  guint n_wrong = 0;

  g->saturates = TRUE;
  g->has_signed_input = !g->has_signed_weights;
  g->input_zero_point = byte_value(random_bytes(1), g->has_signed_input, 0);
  g->weights = (QsWeights){g->weights.data, 1, s.n_taps * s.depth, s.n_taps};
  give_sums(&p);
  g_assert_true(solve(&p, NULL));

  const gint32 *sums = g->epilogue.output;
  for (gsize at = 0; at < p.n_outputs; at++) {
    gsize row = at / s.n_columns, column = at % s.n_columns;
    gint32 sum = sums[at] - g->epilogue.integer_bias[column];
    g_assert_cmpint(sum, ==, saturating_sum(&p, row, column));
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
  add_kernel_test("gemm/edges-of-int16", test_edges_of_int16);
  add_kernel_test("gemm/winograd", test_winograd);
  add_kernel_test("gemm/winograd-extremes", test_winograd_extremes);
  add_kernel_test("gemm/emulated-saturation", test_emulated_saturation);
  return g_test_run();
}
