#include "core/kernels/scalar/scalar.h"

#include <math.h>
#include <string.h>

static float
sigmoid(float x)
{
  return 1 / (1 + expf(-x));
}

static float
apply_unary(const QsUnary *unary, float x)
{
  switch (unary->kind) {
  case QS_UNARY_CLAMP:
    return qs_clamp(x, unary->alpha, unary->beta);
  case QS_UNARY_LEAKY_RELU:
    return x < 0 ? x * unary->alpha : x;
  case QS_UNARY_HARD_SIGMOID:
    return qs_clamp(x * unary->alpha + unary->beta, 0, 1);
  case QS_UNARY_HARD_SWISH:
    return x * qs_clamp(x * (1.0f / 6) + 0.5f, 0, 1);
  case QS_UNARY_SIGMOID:
    return sigmoid(x);
  case QS_UNARY_SWISH:
    return x * sigmoid(x * unary->alpha);
  case QS_UNARY_TANH:
    return tanhf(x);
  case QS_UNARY_ERF:
    return erff(x);
  case QS_UNARY_GELU:
    return 0.5f * x * (1 + erff(x * (float)M_SQRT1_2));
  case QS_UNARY_GELU_TANH:
    return 0.5f * x * (1 + tanhf((float)(M_2_SQRTPI * M_SQRT1_2) * (x + 0.044715f * x * x * x)));
  case QS_UNARY_EXP:
    return expf(x);
  case QS_UNARY_SQRT:
    return sqrtf(x);
  case QS_UNARY_NEG:
    return -x;
  case QS_UNARY_ABS:
    return fabsf(x);
  case QS_UNARY_RECIPROCAL:
    return 1 / x;
  case QS_UNARY_FLOOR:
    return floorf(x);
  case QS_UNARY_CEIL:
    return ceilf(x);
  case QS_UNARY_ROUND:
    return rintf(x);
  case QS_UNARY_LOG:
    return logf(x);
  case QS_UNARY_SIN:
    return sinf(x);
  case QS_UNARY_COS:
    return cosf(x);
  case QS_UNARY_SOFTPLUS:
    return x > 0 ? x + log1pf(expf(-x)) : log1pf(expf(x));
  case QS_UNARY_ELU:
    return x < 0 ? unary->alpha * expm1f(x) : x;
  default:
    return x;
  }
}

void
qs_unary_scalar(const QsUnary *unary, const float *x, float *y, size_t count)
{
  for (size_t i = 0; i < count; i++)
    y[i] = apply_unary(unary, x[i]);
}

static float
apply_binary(QsBinaryKind kind, float a, float b)
{
  switch (kind) {
  case QS_BINARY_ADD:
    return a + b;
  case QS_BINARY_SUB:
    return a - b;
  case QS_BINARY_MUL:
    return a * b;
  case QS_BINARY_DIV:
    return a / b;
  case QS_BINARY_MIN:
    return a < b || isnan(a) ? a : b;
  case QS_BINARY_MAX:
    return a > b || isnan(a) ? a : b;
  default:
    return a < 0 ? a * b : a;
  }
}

void
qs_binary_scalar(QsBinaryKind kind, const float *a, size_t a_step, const float *b, size_t b_step,
                 float *y, size_t count)
{
  for (size_t i = 0; i < count; i++)
    y[i] = apply_binary(kind, a[i * a_step], b[i * b_step]);
}

void
qs_select_scalar(size_t size, const uint8_t *condition, const void *a, const void *b,
                 const size_t steps[3], void *y, size_t count)
{
  for (size_t i = 0; i < count; i++) {
    const char *chosen = condition[i * steps[0]] ? (const char *)a + i * steps[1] * size
                                                 : (const char *)b + i * steps[2] * size;
    memmove((char *)y + i * size, chosen, size);
  }
}
