#include "core/runtime/ops/arithmetic.h"

#include <math.h>

double
qs_combine_reals(int kind, double a, double b)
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
    return b < a || isnan(b) ? b : a;
  case QS_BINARY_MAX:
    return b > a || isnan(b) ? b : a;
  case QS_BINARY_PRELU:
    return a < 0 ? a * b : a;
  case QS_COMBINE_POW:
    return pow(a, b);
  default: {
    double rest = fmod(a, b);
    return kind == QS_COMBINE_MOD && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  }
  }
}

static gint64
integer_power(gint64 base, gint64 exponent)
{
  guint64 result = 1, factor = (guint64)base;

  if (exponent < 0 && base != 1 && base != -1)
    return 0;
  for (guint64 rest = exponent < 0 ? exponent & 1 : exponent; rest; rest >>= 1, factor *= factor)
    if (rest & 1)
      result *= factor;
  return (gint64)result;
}

static gint64
divide(int kind, gboolean is_unsigned, gint64 a, gint64 b)
{
  if (is_unsigned)
    return (gint64)(kind == QS_BINARY_DIV ? (guint64)a / (guint64)b : (guint64)a % (guint64)b);
  if (kind == QS_BINARY_DIV)
    return b == -1 ? (gint64)(0 - (guint64)a) : a / b;

  gint64 rest = b == -1 ? 0 : a % b;
  return kind == QS_COMBINE_MOD && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

gint64
qs_combine_integers(int kind, gboolean is_unsigned, gint64 a, gint64 b)
{
  guint64 x = (guint64)a, y = (guint64)b;

  switch (kind) {
  case QS_BINARY_ADD:
    return (gint64)(x + y);
  case QS_BINARY_SUB:
    return (gint64)(x - y);
  case QS_BINARY_MUL:
    return (gint64)(x * y);
  case QS_BINARY_MIN:
  case QS_BINARY_MAX:
    return (is_unsigned ? x < y : a < b) == (kind == QS_BINARY_MIN) ? a : b;
  case QS_BINARY_PRELU:
    return a < 0 && !is_unsigned ? (gint64)(x * y) : a;
  case QS_COMBINE_POW:
    return integer_power(a, b);
  case QS_COMBINE_AND:
    return a & b;
  case QS_COMBINE_OR:
    return a | b;
  case QS_COMBINE_XOR:
    return a ^ b;
  case QS_COMBINE_SHIFT_LEFT:
    return y < 64 ? (gint64)(x << y) : 0;
  case QS_COMBINE_SHIFT_RIGHT:
    return y < 64 ? (gint64)(x >> y) : 0;
  default:
    return divide(kind, is_unsigned, a, b);
  }
}
