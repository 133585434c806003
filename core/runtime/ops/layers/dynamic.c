/* Dynamic quantization: the scale comes from the numbers of each run. */
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/layers/part.h"

#include <math.h>

static void
run_dynamic_quantize(QsOp *op)
{
  const QsOperand *x = op->in[0];
  float range[2] = {0, 0};

  op->kernels->range(x->data, x->count, range);
  float scale = range[0] == range[1] ? 1 : (range[1] - range[0]) / G_MAXUINT8;
  gint32 zero_point = (gint32)rintf(fminf(fmaxf(-range[0] / scale, 0), G_MAXUINT8));
  QsQuantization how = {QS_NUMBER_U8, &scale, &zero_point, .high = G_MAXUINT8};

  op->kernels->quantize(&how, x->data, op->out[0]->data, x->count);
  if (op->out[1])
    *(float *)op->out[1]->data = scale;
  if (op->out[2])
    *(guint8 *)op->out[2]->data = (guint8)zero_point;
}

static gboolean
bind_dynamic_quantize(QsOp *op)
{
  qs_op_start(op, "dynamic_quantize_", run_dynamic_quantize, 0);
  return (qs_shape_equal(&op->in[0]->shape, &op->out[0]->shape) &&
          (!op->out[1] || op->out[1]->count == 1) && (!op->out[2] || op->out[2]->count == 1)) ||
         qs_op_invalid(op);
}

typedef struct {
  QsOp *quantize, *multiply;
} DynamicMatmul;

static void
run_dynamic_matmul(QsOp *op)
{
  const DynamicMatmul *matmul = op->state;

  qs_part_run(matmul->quantize, op);
  qs_part_run(matmul->multiply, op);
}

static gboolean
bind_dynamic_matmul(QsOp *op)
{
  DynamicMatmul *matmul = qs_op_start(op, "matmul", run_dynamic_matmul, sizeof *matmul);
  QsOperand *a = qs_op_add_scratch(op, QS_DTYPE_U8, op->in[0]->shape);
  QsOperand *scale = a ? qs_op_add_scratch(op, QS_DTYPE_F32, QS_SHAPE_SCALAR) : NULL;
  QsOperand *zero_point = scale ? qs_op_add_scratch(op, QS_DTYPE_U8, QS_SHAPE_SCALAR) : NULL;

  if (!zero_point)
    return FALSE;
  matmul->quantize = qs_part_new(op, "DynamicQuantizeLinear", QS_OPERANDS(op->in[0]),
                                 QS_OPERANDS(a, scale, zero_point));
  matmul->multiply =
      qs_part_new(op, "MatMulIntegerToFloat",
                  QS_OPERANDS(a, op->in[1], scale, op->in[2], zero_point, op->in[3], op->in[4]),
                  QS_OPERANDS(op->out[0]));
  qs_part_inherit_attrs(matmul->multiply, op);
  op->in[1] = NULL;
  return qs_part_bind(matmul->quantize) && qs_op_bind_main_part(op, matmul->multiply);
}

const QsOperator qs_dynamic_operators[] = {
    {"DynamicQuantizeLinear", bind_dynamic_quantize, "f > q f? q?", QS_LAYOUT_SHARED},
    {"DynamicQuantizeMatMul", bind_dynamic_matmul, "f q f q? f? > f", QS_LAYOUT_PLAIN},
    {NULL},
};
