/* Operators that divide each element by a norm of its neighbours along an axis. */
#include "core/runtime/ops/families.h"

#include <math.h>

enum {
  WHOLE_AXIS,
  LOCAL_RESPONSE
};

typedef struct {
  QsAxisView axis;
  gboolean squares;
  gsize size; /* these are for LRN */
  float alpha, beta, bias;
} Norm;

static double
sum_terms(const Norm *norm, const float *x, gsize first, gsize end)
{
  double sum = 0;

  for (gsize i = first; i < end; i++) {
    double term = x[i * norm->axis.inner];
    sum += norm->squares ? term * term : fabs(term);
  }
  return sum;
}

static void
normalize_rows(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  const Norm *norm = op->state;
  gsize length = norm->axis.length, inner = norm->axis.inner;

  for (gsize row = begin; row < end; row++) {
    const float *x = (const float *)op->in[0]->data + qs_axis_row_start(&norm->axis, row);
    float *y = (float *)op->out[0]->data + qs_axis_row_start(&norm->axis, row);
    if (op->variant == WHOLE_AXIS) {
      double sum = sum_terms(norm, x, 0, length);
      float divisor = (float)(norm->squares ? sqrt(sum) : sum);
      for (gsize i = 0; i < length; i++)
        y[i * inner] = divisor == 0 ? 0 : x[i * inner] / divisor;
      continue;
    }
    for (gsize i = 0; i < length; i++) {
      float sum = (float)sum_terms(norm, x, i - MIN(i, (norm->size - 1) / 2),
                                   MIN(i + norm->size / 2 + 1, length));
      y[i * inner] =
          x[i * inner] / powf(norm->bias + norm->alpha / (float)norm->size * sum, norm->beta);
    }
  }
}

static void
run_norm(QsOp *op)
{
  qs_op_run_rows(op, ((const Norm *)op->state)->axis.length, normalize_rows);
}

static gboolean
bind_norm(QsOp *op)
{
  const QsNode *node = op->node;
  Norm *norm = qs_op_start(op, "lp_norm", run_norm, sizeof *norm);
  gint64 power = qs_node_get_int(node, "p", 2);
  gint64 size = qs_node_get_int(node, "size", op->variant == WHOLE_AXIS);
  int axis = qs_op_get_axis(op, op->in[0], op->variant == WHOLE_AXIS ? -1 : 1);

  if (axis < 0 || !qs_op_keeps_shape(op))
    return FALSE;
  *norm = (Norm){qs_operand_view_axis(op->in[0], axis),
                 power == 2,
                 (gsize)size,
                 qs_node_get_float(node, "alpha", 1e-4f),
                 qs_node_get_float(node, "beta", 0.75f),
                 qs_node_get_float(node, "bias", 1)};
  return ((power == 1 || power == 2) && size > 0) || qs_op_invalid(op);
}

const QsOperator qs_lp_norm_operators[] = {
    {"LRN", bind_norm, "f > f", QS_LAYOUT_SHARED, LOCAL_RESPONSE},
    {"LpNormalization", bind_norm, "f > f", QS_LAYOUT_SHARED, WHOLE_AXIS},
    {NULL},
};
