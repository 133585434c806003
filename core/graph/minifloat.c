#include "core/graph/minifloat.h"

#include <math.h>

#define POWER_BIAS 127
#define POWER_NAN 0xff

typedef struct {
  int mantissa_bits, bias;
  guint8 sign, largest;
  guint8 infinity, nan; /* 0 where there is none; a NaN with the sign's code replaces -0 */
} Format;

static const Format formats[QS_N_DTYPES] = {
    [QS_DTYPE_F8E4M3FN] = {3, 7, 0x80, 0x7e, 0, 0x7f},
    [QS_DTYPE_F8E4M3FNUZ] = {3, 8, 0x80, 0x7f, 0, 0x80},
    [QS_DTYPE_F8E5M2] = {2, 15, 0x80, 0x7b, 0x7c, 0x7e},
    [QS_DTYPE_F8E5M2FNUZ] = {2, 16, 0x80, 0x7f, 0, 0x80},
    [QS_DTYPE_F4E2M1] = {1, 1, 0x08, 0x07, 0, 0},
};

gboolean
qs_dtype_is_minifloat(QsDtype dtype)
{
  return qs_dtype_is_float(dtype) && qs_dtype_bits(dtype) <= 8;
}

float
qs_minifloat_decode(QsDtype dtype, guint8 code)
{
  if (dtype == QS_DTYPE_F8E8M0)
    return code == POWER_NAN ? NAN : ldexpf(1, code - POWER_BIAS);

  const Format *format = &formats[dtype];
  int magnitude = code & (format->sign - 1);
  int exponent = MAX(magnitude >> format->mantissa_bits, 1);
  float value = ldexpf((float)(magnitude - ((exponent - 1) << format->mantissa_bits)),
                       exponent - format->bias - format->mantissa_bits);

  if (magnitude > format->largest || (format->nan && code == format->nan))
    value = format->infinity && magnitude == format->infinity ? INFINITY : NAN;
  return code & format->sign ? -value : value;
}

/* float8e8m0 holds powers of two alone: no sign, and no 0. */
static guint8
encode_power(double value, QsMinifloatRules rules)
{
  int exponent = value == 0 ? -2 * POWER_BIAS : 2 * POWER_BIAS;

  if (isnan(value))
    return POWER_NAN;
  if (value != 0 && isfinite(value)) {
    double mantissa = 2 * frexp(fabs(value), &exponent);
    exponent -= rules.mode == QS_ROUND_UP        ? mantissa == 1
                : rules.mode == QS_ROUND_NEAREST ? mantissa < 1.5
                                                 : 1;
  }
  if (ABS(exponent) > POWER_BIAS && rules.overflows)
    return POWER_NAN;
  return (guint8)(CLAMP(exponent, -POWER_BIAS, POWER_BIAS) + POWER_BIAS);
}

guint8
qs_minifloat_encode(QsDtype dtype, double value, QsMinifloatRules rules)
{
  if (dtype == QS_DTYPE_F8E8M0)
    return encode_power(value, rules);
  if (isnan(value))
    return formats[dtype].nan;

  const Format *format = &formats[dtype];
  double magnitude = fmin(fabs(value), 0x1p20);
  int exponent = ilogb(fmax(magnitude, ldexp(1, 1 - format->bias)));
  /* The rounded mantissa has its leading 1, and a carry out of it lands in the exponent. */
  long code = ((exponent + format->bias - 1) << format->mantissa_bits) +
              lrint(ldexp(magnitude, format->mantissa_bits - exponent));

  if (code > format->largest && rules.overflows && format->nan)
    code = format->infinity ? format->infinity : format->nan;
  else if (code > format->largest)
    code = format->largest;
  if (code == 0 && format->nan == format->sign)
    return 0;
  return (guint8)(signbit(value) ? code | format->sign : code);
}
