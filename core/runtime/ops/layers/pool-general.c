/* The pools that the kernels lack: of any rank, with indices, or with a norm. */
#include "core/graph/geometry.h"
#include "core/runtime/ops/families.h"

#include <math.h>

enum {
  MAXIMUM,
  AVERAGE,
  QUANTIZED_AVERAGE,
  NORM
};

typedef struct {
  QsWindow window;
  gboolean counts_padding, is_column_major;
  double power;
  QsEncoding x, y;
  QsRounding rounding;
} Pool;

typedef struct {
  double total;
  gint64 best; /* where the maximum is within the channel, or -1 */
} Result;

static void
take_element(const QsOp *op, const float *x, gint64 place, Result *result)
{
  const Pool *pool = op->state;

  if (op->variant == NORM) {
    result->total += pow(fabsf(x[place]), pool->power);
  } else if (op->variant != MAXIMUM) {
    result->total += (double)x[place] - pool->x.zero_point;
  } else if (x[place] > result->total || (result->best < 0 && !isnan(x[place]))) {
    result->total = x[place];
    result->best = place;
  }
}

/* Visits the taps from @axis on, of the window at @index. */
static void
visit_taps(const QsOp *op, const float *x, const gint64 *index, int axis, gint64 place,
           Result *result)
{
  const QsWindow *window = &((const Pool *)op->state)->window;

  if (axis == window->rank) {
    take_element(op, x, place, result);
    return;
  }
  gint64 length = op->in[0]->shape.dims[axis + 2], step = window->dilation[axis];
  gint64 start = index[axis] * window->stride[axis] - window->pad_begin[axis];
  gint64 end = MIN(start + window->kernel[axis] * step, length);
  for (gint64 at = start < 0 ? (start % step + step) % step : start; at < end; at += step)
    visit_taps(op, x, index, axis + 1, place * length + at, result);
}

static double
count_terms(const QsOp *op, const gint64 *index)
{
  const Pool *pool = op->state;
  const QsWindow *window = &pool->window;
  double count = 1;

  for (int axis = 0; axis < window->rank; axis++) {
    gint64 step = window->dilation[axis];
    gint64 start = index[axis] * window->stride[axis] - window->pad_begin[axis];
    gint64 end = op->in[0]->shape.dims[axis + 2] + pool->counts_padding * window->pad_end[axis];
    end = MIN(end, start + window->kernel[axis] * step);
    if (start < 0 && !pool->counts_padding)
      start = (start % step + step) % step;
    count *= (double)(gint64)(MAX(end - start + step - 1, 0) / step);
  }
  return MAX(count, 1);
}

static float
finish_result(const QsOp *op, const Result *result, const gint64 *index)
{
  const Pool *pool = op->state;

  if (op->variant == MAXIMUM || op->variant == NORM)
    return (float)(op->variant == NORM ? pow(result->total, 1 / pool->power) : result->total);
  if (op->variant == AVERAGE)
    return (float)(result->total / count_terms(op, index));

  float scale = pool->x.scale / (pool->y.scale * (float)count_terms(op, index));
  float number = rintf((float)result->total * scale) + (float)pool->rounding.zero_point;
  return fminf(fmaxf(number, (float)pool->rounding.low), (float)pool->rounding.high);
}

static gint64
to_column_major(const QsShape *shape, gint64 place)
{
  gint64 result = 0;

  for (int axis = shape->rank - 1; axis >= 2; place /= shape->dims[axis--])
    result = result * shape->dims[axis] + place % shape->dims[axis];
  return result;
}

static void
pool_range(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  const Pool *pool = op->state;
  const QsOperand *x = op->in[0];
  gint64 n_pixels = (gint64)qs_operand_count(x, 2, x->shape.rank), index[QS_MAX_SPATIAL] = {0};

  for (gsize i = begin; i < end; i++) {
    gint64 channel = (gint64)i;
    for (int axis = pool->window.rank - 1; axis >= 0; channel /= pool->window.output[axis--])
      index[axis] = channel % pool->window.output[axis];

    Result result = {op->variant == MAXIMUM ? -INFINITY : 0, -1};
    visit_taps(op, (const float *)x->data + channel * n_pixels, index, 0, 0, &result);
    ((float *)op->out[0]->data)[i] = finish_result(op, &result, index);
    if (pool->is_column_major && result.best >= 0)
      result.best = to_column_major(&x->shape, result.best);
    if (op->out[1])
      ((gint64 *)op->out[1]->data)[i] = result.best < 0 ? -1 : channel * n_pixels + result.best;
  }
}

static void
run_pool(QsOp *op)
{
  qs_threads_run(op->threads, op->out[0]->count, QS_GRAIN / 16, pool_range, op);
}

static gboolean
bind_pool(QsOp *op)
{
  Pool *pool = qs_op_start(op, "pool", run_pool, sizeof *pool);
  QsShape expected = op->in[0]->shape;

  if (op->in[0]->count == 0 || !qs_node_get_window(op->node, &expected, NULL, &pool->window))
    return qs_op_invalid(op);
  memcpy(expected.dims + 2, pool->window.output, (gsize)pool->window.rank * sizeof(gint64));
  for (guint i = 0; i < 2; i++)
    if (op->out[i] && !qs_shape_equal(&expected, &op->out[i]->shape))
      return qs_op_invalid(op);

  pool->counts_padding = qs_node_get_int(op->node, "count_include_pad", 0) != 0;
  pool->is_column_major = qs_node_get_int(op->node, "storage_order", 0) != 0;
  pool->power = (double)qs_node_get_int(op->node, "p", 2);
  if (op->variant != QUANTIZED_AVERAGE)
    return TRUE;

  QsDtype from = qs_node_input(op->node, 0)->type.dtype,
          to = qs_node_output(op->node, 0)->type.dtype;
  if (!qs_dtype_is_8bit(from) || !qs_dtype_is_8bit(to))
    return qs_op_invalid(op);
  if (!qs_op_get_encoding(op, 1, from, &pool->x) || !qs_op_get_encoding(op, 3, to, &pool->y))
    return FALSE;
  pool->rounding = qs_op_get_rounding(op, to, pool->y);
  return TRUE;
}

static gboolean
lacks_kernel(const QsNode *node)
{
  const QsValue *x = qs_node_input(node, 0);

  return qs_node_output(node, 1) ||
         (x && x->type.shape.rank > 4 && !qs_node_get_int(node, "channels_last", 0));
}

const QsOperator qs_pool_general_operators[] = {
    {"AveragePool", bind_pool, "f > f", QS_LAYOUT_PLAIN, AVERAGE, lacks_kernel},
    {"LpPool", bind_pool, "f > f", QS_LAYOUT_PLAIN, NORM},
    {"MaxPool", bind_pool, "x > x= i?", QS_LAYOUT_PLAIN, MAXIMUM, lacks_kernel},
    {"QLinearAveragePool", bind_pool, "x - -? - -? > x", QS_LAYOUT_PLAIN, QUANTIZED_AVERAGE,
     lacks_kernel},
    {NULL},
};
