/* Most pairs of types meet in int64 or in double, a block at a time. */
#include "core/runtime/convert.h"

#include "core/graph/tensor.h"

#include <math.h>

enum {
  BLOCK = 256
};

static gboolean
is_whole(QsDtype dtype)
{
  return dtype == QS_DTYPE_BOOL || qs_dtype_is_integer(dtype);
}

gboolean
qs_can_convert(QsDtype from, QsDtype to)
{
  return (is_whole(from) || qs_dtype_is_float(from)) && (is_whole(to) || qs_dtype_is_float(to));
}

gboolean
qs_dtype_to_number_type(QsDtype dtype, QsNumberType *type)
{
  static const QsDtype dtypes[] = {
      [QS_NUMBER_U8] = QS_DTYPE_U8,   [QS_NUMBER_S8] = QS_DTYPE_S8,
      [QS_NUMBER_U16] = QS_DTYPE_U16, [QS_NUMBER_S16] = QS_DTYPE_S16,
      [QS_NUMBER_S32] = QS_DTYPE_S32, [QS_NUMBER_F32] = QS_DTYPE_F32,
  };
  for (guint i = 0; i < G_N_ELEMENTS(dtypes); i++)
    if (dtypes[i] == dtype) {
      *type = (QsNumberType)i;
      return TRUE;
    }
  return FALSE;
}

#define LOAD_AS(type)                                                                              \
  for (gsize i = 0; i < count; i++)                                                                \
  y[i] = ((const type *)x)[i]
#define STORE_AS(type, expression)                                                                 \
  for (gsize i = 0; i < count; i++)                                                                \
  ((type *)y)[i] = (type)(expression)

static void
unpack(QsDtype dtype, const guint8 *x, gint64 *y, gsize count)
{
  guint bits = qs_dtype_bits(dtype), mask = (1u << bits) - 1;
  gint64 sign = -qs_dtype_min(dtype);
  for (gsize i = 0; i < count; i++)
    y[i] = ((x[i * bits / 8] >> (i * bits % 8) & mask) ^ sign) - sign;
}

static void
load_integers(QsDtype dtype, const void *x, gint64 *y, gsize count)
{
  guint bits = qs_dtype_bits(dtype);

  if (bits < 8)
    unpack(dtype, x, y, count);
  else if (bits == 64)
    memcpy(y, x, count * sizeof *y);
  else if (dtype == QS_DTYPE_S8)
    LOAD_AS(gint8); /* NOLINT(bugprone-signed-char-misuse): these are numbers */
  else if (dtype == QS_DTYPE_U16)
    LOAD_AS(guint16);
  else if (dtype == QS_DTYPE_S16)
    LOAD_AS(gint16);
  else if (dtype == QS_DTYPE_U32)
    LOAD_AS(guint32);
  else if (dtype == QS_DTYPE_S32)
    LOAD_AS(gint32);
  else
    LOAD_AS(guint8);
}

static void
store_integers(const gint64 *x, QsDtype dtype, void *y, gsize count)
{
  guint bits = qs_dtype_bits(dtype);

  if (bits < 8) {
    guint8 bytes[BLOCK];
    for (gsize i = 0; i < count; i++)
      bytes[i] = (guint8)x[i];
    qs_pack_bytes(bytes, dtype, y, count);
  } else if (dtype == QS_DTYPE_BOOL)
    STORE_AS(guint8, x[i] != 0);
  else if (bits == 8)
    STORE_AS(guint8, x[i]);
  else if (bits == 16)
    STORE_AS(guint16, x[i]);
  else if (bits == 32)
    STORE_AS(guint32, x[i]);
  else
    memcpy(y, x, count * sizeof *x);
}

static void
load_reals(QsDtype dtype, const void *x, double *y, gsize count)
{
  if (dtype == QS_DTYPE_F32) {
    LOAD_AS(float);
  } else if (dtype == QS_DTYPE_F64) {
    LOAD_AS(double);
  } else if (dtype == QS_DTYPE_U64) {
    LOAD_AS(guint64);
  } else if (is_whole(dtype)) {
    gint64 integers[BLOCK];
    load_integers(dtype, x, integers, count);
    STORE_AS(double, integers[i]);
  } else {
    STORE_AS(double, qs_element_get(dtype, x, i));
  }
}

gint64
qs_cut_fraction(double x, QsDtype dtype)
{
  if (isnan(x))
    return 0;
  if (dtype == QS_DTYPE_U64 && x >= 0x1p63)
    return (gint64)(x >= 0x1p64 ? G_MAXUINT64 : (guint64)x);
  return x >= 0x1p63 ? G_MAXINT64 : x <= -0x1p63 ? G_MININT64 : (gint64)x;
}

static void
store_reals(const double *x, QsDtype dtype, QsMinifloatRules rules, void *y, gsize count)
{
  if (dtype == QS_DTYPE_F32) {
    STORE_AS(float, x[i]);
  } else if (dtype == QS_DTYPE_F64) {
    STORE_AS(double, x[i]);
  } else if (is_whole(dtype)) {
    gint64 integers[BLOCK];
    for (gsize i = 0; i < count; i++)
      integers[i] = dtype == QS_DTYPE_BOOL ? x[i] != 0 : qs_cut_fraction(x[i], dtype);
    store_integers(integers, dtype, y, count);
  } else if (qs_dtype_is_minifloat(dtype)) {
    guint8 codes[BLOCK];
    for (gsize i = 0; i < count; i++)
      codes[i] = qs_minifloat_encode(dtype, x[i], rules);
    qs_pack_bytes(codes, dtype, y, count);
  } else {
    STORE_AS(guint16,
             (dtype == QS_DTYPE_F16 ? qs_half_from_float : qs_bfloat_from_float)((float)x[i]));
  }
}

void
qs_convert_by_rules(QsDtype from, const void *x, QsDtype to, QsMinifloatRules rules, void *y,
                    gsize count)
{
  gint64 integers[BLOCK];
  double reals[BLOCK];

  for (gsize done = 0; done < count; done += BLOCK) {
    gsize length = MIN(BLOCK, count - done);
    const char *source = (const char *)x + done * qs_dtype_bits(from) / 8;
    char *target = (char *)y + done * qs_dtype_bits(to) / 8;
    if (is_whole(from) && is_whole(to)) {
      load_integers(from, source, integers, length);
      store_integers(integers, to, target, length);
    } else {
      load_reals(from, source, reals, length);
      store_reals(reals, to, rules, target, length);
    }
  }
}

void
qs_convert(const QsKernels *kernels, QsDtype from, const void *x, QsDtype to, void *y, gsize count)
{
  QsQuantization unit = {.scale = &(float){1}, .zero_point = &(gint32){0}};

  if (count == 0)
    return;
  if (from == to)
    memcpy(y, x, qs_divide_up(count * qs_dtype_bits(to), 8));
  else if (from == QS_DTYPE_F16 && to == QS_DTYPE_F32)
    kernels->from_half(x, y, count);
  else if (from == QS_DTYPE_F32 && to == QS_DTYPE_F16)
    kernels->to_half(x, y, count);
  else if (to == QS_DTYPE_F32 && qs_dtype_to_number_type(from, &unit.type))
    kernels->dequantize(&unit, x, y, count);
  else
    qs_convert_by_rules(from, x, to, (QsMinifloatRules){0}, y, count);
}

void
qs_pack_bytes(const guint8 *x, QsDtype to, guint8 *y, gsize count)
{
  guint bits = qs_dtype_bits(to), mask = (1u << bits) - 1;

  memset(y, 0, qs_divide_up(count * bits, 8));
  for (gsize i = 0; i < count; i++)
    y[i * bits / 8] |= (x[i] & mask) << (i * bits % 8);
}
