/* What convolutions and matrix products share: weights, quantization and the epilogue. */
#pragma once

#include "core/kernels/gemm.h"
#include "core/runtime/op.h"

/* The order of an operator's inputs; it is the variant in the operator's row. */
typedef enum {
  QS_PRODUCT_FLOAT,    /* X, W, bias, residual */
  QS_PRODUCT_INTEGER,  /* X, W, their zero points */
  QS_PRODUCT_QLINEAR,  /* X*, W*, the output's scale and zero point, bias */
  QS_PRODUCT_QGEMM,    /* X*, W*, bias, the output's scale and zero point */
  QS_PRODUCT_TO_FLOAT, /* X, W, their scales, their zero points, bias */
} QsProductForm;

typedef struct {
  /* The binder sets the sizes, the rows and the taps, and the weights' strides. */
  QsGemm gemm;

  /* Each but the weights may be NULL. */
  guint weights_slot;
  QsOperand *w, *w_scale, *w_zero_point;
  QsOperand *x_scale, *x_zero_point;
  QsOperand *y_scale, *y_zero_point;
  QsOperand *bias; /* one number for each column; for integers, one for all will do too */
  QsOperand *residual;

  QsOperand *scratch;
  gboolean parameters_are_current;
  gint16 *zero_points; /* these four have an entry for each column */
  gint32 *integer_bias;
  float *scales;
  float *float_bias;
} QsProduct;

/* Finds the operands. */
void qs_product_init(QsProduct *product, QsOp *op);
/* Checks the parameters, and packs the weights if they are one constant matrix. */
gboolean qs_product_bind(QsProduct *product, QsOp *op, gboolean has_one_matrix);
/* The same for weights that the binder has made itself. */
gboolean qs_product_bind_weights(QsProduct *product, QsOp *op, const void *weights);

/* The first call of a run: reads the scales and zero points. */
void qs_product_prepare(QsProduct *product, QsOp *op);
/* Copies elements of the first input to where the kernels can read them: as they are if they are
 * floats, else as int16 without their zero point. */
void qs_product_load(const QsProduct *product, const QsOp *op, const void *x, void *y, gsize count);
/* Reads the weights from their element @w_first on, and writes the output from @y_first on. */
void qs_product_run(QsProduct *product, QsOp *op, const void *input, gsize w_first, gsize y_first);
