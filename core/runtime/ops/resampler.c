#include "core/runtime/ops/resampler.h"

#include "core/runtime/convert.h"
#include "core/runtime/loop.h"

typedef struct {
  const QsResampler *resampler;
  const QsOperand *from, *to;
  QsAxisView input;
  gsize length;
  gsize n_taps;
  QsTap *taps;
} Pass;

struct QsResampler {
  QsOp *op;
  Pass axes[QS_MAX_RANK];
  const Pass *passes[QS_MAX_RANK];
  int n_passes;
  const QsOperand *fill; /* (nullable): else @fixed_fill */
  gint64 fixed_fill;
};

static void
blend(const Pass *pass, const QsTap *taps, const float *x, float *y)
{
  gsize inner = pass->input.inner;
  gboolean is_first = TRUE;

  /* Without the taps of no weight, an infinite neighbour does not make a NaN. */
  for (const QsTap *tap = taps; tap < taps + pass->n_taps; tap++) {
    const float *source = x + (gsize)tap->position * inner;
    float weight = tap->weight;
    if (weight == 0)
      continue;
    if (is_first)
      for (gsize i = 0; i < inner; i++)
        y[i] = source[i] * weight;
    else
      for (gsize i = 0; i < inner; i++)
        y[i] += source[i] * weight;
    is_first = FALSE;
  }
}

static void
resample_range(void *context, size_t begin, size_t end, size_t worker)
{
  const Pass *pass = context;
  const QsResampler *resampler = pass->resampler;
  const void *fill = resampler->fill ? resampler->fill->data : &resampler->fixed_fill;
  gsize size = qs_operand_size(pass->to), n_bytes = pass->input.inner * size;
  gsize index = begin % pass->length, line_bytes = pass->input.length * n_bytes;
  const char *x = (const char *)pass->from->data + begin / pass->length * line_bytes;
  char *y = (char *)pass->to->data + begin * n_bytes;

  for (gsize row = begin; row < end; row++, y += n_bytes) {
    const QsTap *taps = pass->taps + index * pass->n_taps;
    if (taps->position == QS_TAP_FILL)
      qs_copy_elements(size, fill, 0, y, 1, pass->input.inner);
    else if (pass->n_taps > 1)
      blend(pass, taps, (const float *)x, (float *)y);
    else if (n_bytes == sizeof(float))
      memcpy(y, x + (gsize)taps->position * sizeof(float), sizeof(float));
    else
      memcpy(y, x + (gsize)taps->position * n_bytes, n_bytes);
    if (++index == pass->length) {
      index = 0;
      x += line_bytes;
    }
  }
}

static void
run_resampler(QsOp *op)
{
  const QsResampler *resampler = op->state;
  QsDtype dtype = qs_node_output(op->node, 0)->type.dtype;

  for (int i = 0; i < resampler->n_passes; i++) {
    const Pass *pass = resampler->passes[i];
    if (pass->to->count > 0)
      qs_threads_run(op->threads, pass->input.outer * pass->length,
                     qs_divide_up(QS_GRAIN, pass->input.inner), resample_range, (Pass *)pass);
  }
  if (op->out[0]->dtype == QS_DTYPE_F32 && qs_dtype_is_integer(dtype)) {
    float *y = op->out[0]->data;
    QsUnary clamp = {QS_UNARY_CLAMP, (float)qs_dtype_min(dtype), (float)qs_dtype_max(dtype)};
    op->kernels->unary(&(QsUnary){QS_UNARY_ROUND}, y, y, op->out[0]->count);
    op->kernels->unary(&clamp, y, y, op->out[0]->count);
  }
}

QsResampler *
qs_resampler_start(QsOp *op, const QsOperand *fill, float fallback)
{
  QsResampler *resampler = qs_op_start(op, "resample", run_resampler, sizeof *resampler);

  if (op->in[0]->shape.rank != op->out[0]->shape.rank) {
    qs_op_invalid(op);
    return NULL;
  }
  resampler->op = op;
  resampler->fill = fill && fill->count > 0 ? fill : NULL;
  if (qs_can_convert(QS_DTYPE_F32, op->in[0]->dtype))
    qs_convert(op->kernels, QS_DTYPE_F32, &fallback, op->in[0]->dtype, &resampler->fixed_fill, 1);
  return resampler;
}

QsTap *
qs_resampler_add_axis(QsResampler *resampler, int axis, gsize n_taps)
{
  gsize length = (gsize)resampler->op->out[0]->shape.dims[axis];

  resampler->axes[axis] =
      (Pass){resampler, .length = length, .n_taps = n_taps,
             .taps = qs_op_alloc(resampler->op, length, n_taps * sizeof(QsTap))};
  return resampler->axes[axis].taps;
}

static gboolean
changes_axis(const Pass *pass, gint64 input_length)
{
  for (gsize i = 0; i < pass->length; i++)
    if (pass->n_taps > 1 || pass->taps[i].position != (gint64)i)
      return TRUE;
  return (gint64)pass->length != input_length;
}

gboolean
qs_resampler_finish(QsResampler *resampler)
{
  QsOp *op = resampler->op;
  int axes[QS_MAX_RANK], n_axes = 0;
  QsOperand *from = op->in[0];

  for (int axis = from->shape.rank - 1; axis >= 0; axis--)
    if (changes_axis(&resampler->axes[axis], from->shape.dims[axis]))
      axes[n_axes++] = axis;
  if (n_axes == 0) {
    op->run = NULL;
    return qs_op_alias(op);
  }

  for (int i = 0; i < n_axes; i++) {
    Pass *pass = &resampler->axes[axes[i]];
    QsShape shape = from->shape;
    shape.dims[axes[i]] = (gint64)pass->length;
    QsOperand *to = i == n_axes - 1 ? op->out[0] : qs_op_add_scratch(op, from->dtype, shape);
    if (!to)
      return FALSE;
    /* Every pass keeps the input's order of axes, even where its own shape has but one layout. */
    QsOperand order = {.shape = from->shape,
                       .channels_last = op->in[0]->channels_last || op->out[0]->channels_last};
    pass->input = qs_operand_view_axis(&order, axes[i]);
    pass->from = from;
    pass->to = from = to;
    resampler->passes[resampler->n_passes++] = pass;
  }
  return TRUE;
}
