/* The functions of one number that the kernels lack, and all of them on doubles. */
#pragma once

#include "core/kernels/kernels.h"

/* These continue QsUnaryKind. */
enum {
  QS_FUNCTION_ACOS = QS_N_UNARY,
  QS_FUNCTION_ACOSH,
  QS_FUNCTION_AFFINE, /* alpha * x + beta */
  QS_FUNCTION_ASIN,
  QS_FUNCTION_ASINH,
  QS_FUNCTION_ATAN,
  QS_FUNCTION_ATANH,
  QS_FUNCTION_CELU,
  QS_FUNCTION_COSH,
  QS_FUNCTION_MISH,
  QS_FUNCTION_SCALED_TANH, /* alpha * tanh(beta * x) */
  QS_FUNCTION_SELU,        /* with gamma as beta */
  QS_FUNCTION_SIGN,
  QS_FUNCTION_SINH,
  QS_FUNCTION_SOFTSIGN,
  QS_FUNCTION_TAN,
  QS_FUNCTION_THRESHOLDED_RELU,
};

/* With ONNX's default parameters; a clamp is a Relu's. */
QsUnary qs_function_default(int kind);
/* The activation that an attribute names. Returns: how many parameters it has; -1 if unknown */
int qs_function_find(const char *name, QsUnary *function);

double qs_function_apply(const QsUnary *function, double x);
/* On the kernel if there is one. @y may be @x. */
void qs_function_map(const QsKernels *kernels, const QsUnary *function, const float *x, float *y,
                     size_t count);

/* The weight of a sample at @distance in cubic convolution, whose parameter is @a. */
double qs_cubic_weight(double distance, double a);
