/* Pools, on channels-last images. */
#include "core/runtime/convert.h"
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/layers/window.h"

#include <math.h>

enum {
  MAX_POOL = 1 << 0,
  GLOBAL = 1 << 1,
  QUANTIZED = 1 << 2
};
enum {
  CHANNEL_BLOCK = 512
};

typedef struct {
  QsWindow2d window;
  QsNumberType type;
  gsize n_channels;
  gboolean counts_padding;
  QsEncoding x, y;
  QsQuantization rounding;
} Pool;

/* The taps of one window along one axis. */
typedef struct {
  gsize first; /* the position of the first one inside the image */
  gsize n_inside;
  gsize n_padded; /* inside the image or its padding */
} Span;

static gsize
count_taps_before(const QsWindowAxis *axis, gsize start, gsize bound)
{
  if (bound <= start)
    return 0;
  gsize count = axis->dilation == 1 ? bound - start : qs_divide_up(bound - start, axis->dilation);
  return MIN(count, axis->kernel);
}

static Span
find_span(const QsWindowAxis *axis, gsize index)
{
  gsize start = index * axis->stride, end = axis->pad_begin + axis->input;
  gsize n_skipped = count_taps_before(axis, start, axis->pad_begin);

  return (Span){start + n_skipped * axis->dilation - axis->pad_begin,
                count_taps_before(axis, start, end) - n_skipped,
                count_taps_before(axis, start, end + axis->pad_end)};
}

static void
average_integers(const QsOp *op, QsPatch patch, gsize divisor, guint8 *y)
{
  const Pool *pool = op->state;
  gint32 offset = (gint32)(patch.height * patch.width * (gsize)pool->x.zero_point);
  float scale = pool->x.scale / (pool->y.scale * (float)divisor), real[CHANNEL_BLOCK];
  QsQuantization scaling = {QS_NUMBER_S32, &scale, &offset};
  const guint8 *first = patch.first;
  gint32 sums[CHANNEL_BLOCK] = {0};

  for (gsize c = 0; c < pool->n_channels; c += CHANNEL_BLOCK) {
    patch.n_channels = MIN(CHANNEL_BLOCK, pool->n_channels - c);
    if (first) {
      patch.first = first + c;
      op->kernels->sum_pool(&patch, sums);
    }
    op->kernels->dequantize(&scaling, sums, real, patch.n_channels);
    op->kernels->quantize(&pool->rounding, real, y + c, patch.n_channels);
  }
}

/* A window that lies wholly in the padding has no @patch->first. */
static void
pool_patch(const QsOp *op, const QsPatch *patch, gsize divisor, void *y)
{
  if (op->variant & QUANTIZED) {
    average_integers(op, *patch, MAX(divisor, 1), y);
  } else if (!patch->first && patch->type == QS_NUMBER_F32) {
    for (gsize c = 0; c < patch->n_channels; c++)
      ((float *)y)[c] = op->variant & MAX_POOL ? -INFINITY : 0;
  } else if (!patch->first) {
    memset(y, (int)qs_dtype_min(op->out[0]->dtype), patch->n_channels);
  } else if (op->variant & MAX_POOL) {
    op->kernels->max_pool(patch, y);
  } else {
    op->kernels->sum_pool(patch, y);
    op->kernels->binary(QS_BINARY_DIV, y, 1, &(float){(float)divisor}, 0, y, patch->n_channels);
  }
}

static void
pool_lines(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  const Pool *pool = op->state;
  const QsWindowAxis *down = &pool->window.y, *across = &pool->window.x;
  gsize pixel_bytes = pool->n_channels * qs_number_size(pool->type);
  char *y = (char *)op->out[0]->data + begin * across->output * pixel_bytes;
  QsPatch patch = {.type = pool->type,
                   .line_stride = down->dilation * across->input * pool->n_channels,
                   .pixel_stride = across->dilation * pool->n_channels,
                   .n_channels = pool->n_channels};

  for (gsize line = begin; line < end; line++) {
    Span rows = find_span(down, line % down->output);
    gsize first_pixel = (line / down->output * down->input + rows.first) * across->input;
    for (gsize x = 0; x < across->output; x++, y += pixel_bytes) {
      Span columns = find_span(across, x);
      gsize n_inside = rows.n_inside * columns.n_inside;
      patch.height = rows.n_inside;
      patch.width = columns.n_inside;
      patch.first =
          n_inside ? (const char *)op->in[0]->data + (first_pixel + columns.first) * pixel_bytes
                   : NULL;
      pool_patch(op, &patch, pool->counts_padding ? rows.n_padded * columns.n_padded : n_inside, y);
    }
  }
}

static void
run_pool(QsOp *op)
{
  const Pool *pool = op->state;
  gsize n_lines = (gsize)op->out[0]->shape.dims[0] * pool->window.y.output;

  qs_threads_run(op->threads, n_lines, qs_divide_up(QS_GRAIN * n_lines, op->in[0]->count),
                 pool_lines, op);
}

static gboolean
bind_global_window(QsOp *op, QsWindow2d *window)
{
  const QsOperand *x = op->in[0], *y = op->out[0];
  int rank = x->shape.rank;

  if (rank < 2 || y->shape.rank != rank || x->count == 0 || y->count != qs_operand_count(x, 0, 2))
    return qs_op_invalid(op);
  gsize width = rank > 2 ? (gsize)x->shape.dims[rank - 1] : 1;
  gsize height = qs_operand_count(x, 2, rank - 1);
  *window = (QsWindow2d){{height, 1, height, 1, 1}, {width, 1, width, 1, 1}};
  return TRUE;
}

static gboolean
bind_rounding(Pool *pool, QsOp *op)
{
  static const float one = 1;
  QsDtype dtype = op->out[0]->dtype;

  if (!qs_op_get_encoding(op, 1, op->in[0]->dtype, &pool->x) ||
      !qs_op_get_encoding(op, 3, dtype, &pool->y))
    return FALSE;
  QsRounding rounding = qs_op_get_rounding(op, dtype, pool->y);
  pool->rounding = (QsQuantization){dtype == QS_DTYPE_S8 ? QS_NUMBER_S8 : QS_NUMBER_U8,
                                    &one,
                                    &pool->y.zero_point,
                                    0,
                                    rounding.low,
                                    rounding.high};
  return TRUE;
}

static gboolean
bind_pool(QsOp *op)
{
  const char *kernel = op->variant & MAX_POOL ? "max_pool_" : "average_pool_";
  Pool *pool = qs_op_start(op, kernel, run_pool, sizeof *pool);
  const QsOperand *x = op->in[0];

  if (!(op->variant & GLOBAL ? bind_global_window(op, &pool->window)
                             : qs_op_get_window(op, NULL, &pool->window)))
    return FALSE;
  if (x->shape.dims[1] != op->out[0]->shape.dims[1] ||
      !qs_dtype_to_number_type(x->dtype, &pool->type))
    return qs_op_invalid(op);
  pool->n_channels = (gsize)x->shape.dims[1];
  pool->counts_padding = qs_node_get_int(op->node, "count_include_pad", 0) != 0;
  return !(op->variant & QUANTIZED) || bind_rounding(pool, op);
}

const QsOperator qs_pool_operators[] = {
    {"AveragePool", bind_pool, "f^ > f", QS_LAYOUT_IMAGE},
    {"GlobalAveragePool", bind_pool, "f^ > f", QS_LAYOUT_IMAGE, GLOBAL},
    {"GlobalMaxPool", bind_pool, "r^ > r=", QS_LAYOUT_IMAGE, GLOBAL | MAX_POOL},
    {"MaxPool", bind_pool, "r^ > r=", QS_LAYOUT_IMAGE, MAX_POOL},
    {"QLinearAveragePool", bind_pool, "q^ - -? - -? > q", QS_LAYOUT_IMAGE, QUANTIZED},
    {"QLinearGlobalAveragePool", bind_pool, "q^ - -? - -? > q", QS_LAYOUT_IMAGE,
     GLOBAL | QUANTIZED},
    {NULL},
};
