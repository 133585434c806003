/* Single elements of any type, in a tensor's layout. */
#include "core/graph/minifloat.h"
#include "core/graph/tensor.h"

#include <math.h>

/* These two are for types of 8 bits and fewer. */

static guint8
get_bits(QsDtype dtype, const guint8 *data, gsize index)
{
  guint bits = qs_dtype_bits(dtype);

  return (data[index * bits / 8] >> (index * bits % 8)) & ((1u << bits) - 1);
}

static void
set_bits(QsDtype dtype, guint8 *data, gsize index, guint8 code)
{
  guint bits = qs_dtype_bits(dtype), shift = index * bits % 8, mask = ((1u << bits) - 1) << shift;
  guint8 *byte = &data[index * bits / 8];

  *byte = (guint8)((*byte & ~mask) | ((guint)code << shift & mask));
}

static gint64
round_and_saturate(double value, QsDtype dtype)
{
  if (!(value > (double)qs_dtype_min(dtype)))
    return qs_dtype_min(dtype);
  return value >= (double)qs_dtype_max(dtype) ? qs_dtype_max(dtype) : llrint(value);
}

gint64
qs_element_get_int(QsDtype dtype, const void *data, gsize index)
{
  switch (dtype) {
  case QS_DTYPE_BOOL:
  case QS_DTYPE_U8:
    return ((const guint8 *)data)[index];
  case QS_DTYPE_S8:
    return ((const gint8 *)data)[index];
  case QS_DTYPE_U16:
    return ((const guint16 *)data)[index];
  case QS_DTYPE_S16:
    return ((const gint16 *)data)[index];
  case QS_DTYPE_U32:
    return ((const guint32 *)data)[index];
  case QS_DTYPE_S32:
    return ((const gint32 *)data)[index];
  case QS_DTYPE_U64:
  case QS_DTYPE_S64:
    return ((const gint64 *)data)[index];
  default:
    break;
  }
  if (qs_dtype_is_integer(dtype)) {
    gint64 number = get_bits(dtype, data, index);
    return number > qs_dtype_max(dtype) ? number - (1 << qs_dtype_bits(dtype)) : number;
  }
  double number = qs_element_get(dtype, data, index);
  return isnan(number) ? 0 : round_and_saturate(trunc(number), QS_DTYPE_S64);
}

double
qs_element_get(QsDtype dtype, const void *data, gsize index)
{
  switch (dtype) {
  case QS_DTYPE_F32:
    return ((const float *)data)[index];
  case QS_DTYPE_F64:
    return ((const double *)data)[index];
  case QS_DTYPE_F16:
    return qs_half_to_float(((const guint16 *)data)[index]);
  case QS_DTYPE_BF16:
    return qs_bfloat_to_float(((const guint16 *)data)[index]);
  case QS_DTYPE_U64:
    return (double)((const guint64 *)data)[index];
  default:
    if (dtype == QS_DTYPE_BOOL || qs_dtype_is_integer(dtype))
      return (double)qs_element_get_int(dtype, data, index);
    return qs_dtype_is_float(dtype) ? qs_minifloat_decode(dtype, get_bits(dtype, data, index))
                                    : NAN;
  }
}

void
qs_element_set(QsDtype dtype, void *data, gsize index, double value)
{
  if (dtype == QS_DTYPE_F32) {
    ((float *)data)[index] = (float)value;
  } else if (dtype == QS_DTYPE_F64) {
    ((double *)data)[index] = value;
  } else if (dtype == QS_DTYPE_F16) {
    ((guint16 *)data)[index] = qs_half_from_float((float)value);
  } else if (dtype == QS_DTYPE_BF16) {
    ((guint16 *)data)[index] = qs_bfloat_from_float((float)value);
  } else if (dtype == QS_DTYPE_BOOL) {
    ((guint8 *)data)[index] = value != 0;
  } else if (qs_dtype_is_float(dtype)) {
    set_bits(dtype, data, index, qs_minifloat_encode(dtype, value, (QsMinifloatRules){0}));
  } else if (qs_dtype_is_integer(dtype) && qs_dtype_bits(dtype) < 8) {
    set_bits(dtype, data, index, (guint8)round_and_saturate(value, dtype));
  } else if (qs_dtype_is_integer(dtype)) {
    gint64 little_endian = GINT64_TO_LE(round_and_saturate(value, dtype));
    gsize size = qs_dtype_bits(dtype) / 8;
    memcpy((guint8 *)data + index * size, &little_endian, size);
  }
}
