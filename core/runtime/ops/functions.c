#include "core/runtime/ops/functions.h"

#include <glib.h>
#include <math.h>

QsUnary
qs_function_default(int kind)
{
  switch (kind) {
  case QS_UNARY_CLAMP:
    return (QsUnary){kind, 0, INFINITY};
  case QS_UNARY_LEAKY_RELU:
    return (QsUnary){kind, 0.01f};
  case QS_UNARY_HARD_SIGMOID:
    return (QsUnary){kind, 0.2f, 0.5f};
  case QS_FUNCTION_SELU:
    return (QsUnary){kind, 1.67326319f, 1.05070102f};
  default:
    return (QsUnary){kind, 1, kind == QS_FUNCTION_SCALED_TANH};
  }
}

int
qs_function_find(const char *name, QsUnary *function)
{
  static const struct {
    const char *name;
    int kind, n_parameters;
  } known[] = {
      {"Relu", QS_UNARY_CLAMP, 0},
      {"Tanh", QS_UNARY_TANH, 0},
      {"Sigmoid", QS_UNARY_SIGMOID, 0},
      {"Affine", QS_FUNCTION_AFFINE, 2},
      {"LeakyRelu", QS_UNARY_LEAKY_RELU, 1},
      {"ThresholdedRelu", QS_FUNCTION_THRESHOLDED_RELU, 1},
      {"ScaledTanh", QS_FUNCTION_SCALED_TANH, 2},
      {"HardSigmoid", QS_UNARY_HARD_SIGMOID, 2},
      {"Elu", QS_UNARY_ELU, 1},
      {"Softsign", QS_FUNCTION_SOFTSIGN, 0},
      {"Selu", QS_FUNCTION_SELU, 2},
      {"Softplus", QS_UNARY_SOFTPLUS, 0},
  };

  for (guint i = 0; i < G_N_ELEMENTS(known); i++)
    if (g_ascii_strcasecmp(name, known[i].name) == 0) {
      *function = qs_function_default(known[i].kind);
      return known[i].n_parameters;
    }
  return -1;
}

/* NaN stays. */
static double
clamp(double x, double low, double high)
{
  x = x < low ? low : x;
  return x > high ? high : x;
}

static double
softplus(double x)
{
  return fmax(x, 0) + log1p(exp(-fabs(x)));
}

double
qs_function_apply(const QsUnary *function, double x)
{
  static double (*const plain[])(double) = {
      [QS_UNARY_TANH] = tanh,      [QS_UNARY_ERF] = erf,        [QS_UNARY_EXP] = exp,
      [QS_UNARY_SQRT] = sqrt,      [QS_UNARY_ABS] = fabs,       [QS_UNARY_FLOOR] = floor,
      [QS_UNARY_CEIL] = ceil,      [QS_UNARY_ROUND] = rint,     [QS_UNARY_LOG] = log,
      [QS_UNARY_SIN] = sin,        [QS_UNARY_COS] = cos,        [QS_UNARY_SOFTPLUS] = softplus,
      [QS_FUNCTION_ACOS] = acos,   [QS_FUNCTION_ACOSH] = acosh, [QS_FUNCTION_ASIN] = asin,
      [QS_FUNCTION_ASINH] = asinh, [QS_FUNCTION_ATAN] = atan,   [QS_FUNCTION_ATANH] = atanh,
      [QS_FUNCTION_COSH] = cosh,   [QS_FUNCTION_SINH] = sinh,   [QS_FUNCTION_TAN] = tan,
  };
  double alpha = function->alpha, beta = function->beta;

  switch ((int)function->kind) {
  case QS_UNARY_IDENTITY:
    return x;
  case QS_UNARY_CLAMP:
    return clamp(x, alpha, beta);
  case QS_UNARY_LEAKY_RELU:
    return x < 0 ? alpha * x : x;
  case QS_UNARY_HARD_SIGMOID:
    return clamp(alpha * x + beta, 0, 1);
  case QS_UNARY_HARD_SWISH:
    return x * clamp(x / 6 + 0.5, 0, 1);
  case QS_UNARY_SIGMOID:
    return 1 / (1 + exp(-x));
  case QS_UNARY_SWISH:
    return x / (1 + exp(-alpha * x));
  case QS_UNARY_GELU:
    return x * erfc(-x * M_SQRT1_2) / 2;
  case QS_UNARY_GELU_TANH:
    return x * (1 + tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x))) / 2;
  case QS_UNARY_NEG:
    return -x;
  case QS_UNARY_RECIPROCAL:
    return 1 / x;
  case QS_UNARY_ELU:
    return x < 0 ? alpha * expm1(x) : x;
  case QS_FUNCTION_AFFINE:
    return alpha * x + beta;
  case QS_FUNCTION_CELU:
    return x < 0 ? alpha * expm1(x / alpha) : x;
  case QS_FUNCTION_MISH:
    return x * tanh(softplus(x));
  case QS_FUNCTION_SCALED_TANH:
    return alpha * tanh(beta * x);
  case QS_FUNCTION_SELU:
    return beta * (x < 0 ? alpha * expm1(x) : x);
  case QS_FUNCTION_SIGN:
    return x > 0 ? 1 : x < 0 ? -1 : x;
  case QS_FUNCTION_SOFTSIGN:
    return x / (1 + fabs(x));
  case QS_FUNCTION_THRESHOLDED_RELU:
    return x > alpha ? x : 0;
  default:
    return plain[function->kind](x);
  }
}

void
qs_function_map(const QsKernels *kernels, const QsUnary *function, const float *x, float *y,
                size_t count)
{
  if (function->kind < QS_N_UNARY) {
    kernels->unary(function, x, y, count);
    return;
  }
  for (size_t i = 0; i < count; i++)
    y[i] = (float)qs_function_apply(function, x[i]);
}

double
qs_cubic_weight(double distance, double a)
{
  double d = fabs(distance);

  if (d <= 1)
    return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}
