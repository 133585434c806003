/* Arithmetic on single elements, for the types and operations that the kernels lack. */
#pragma once

#include "core/runtime/op.h"

/* These continue QsBinaryKind. */
enum {
  QS_COMBINE_POW = QS_N_BINARY,
  QS_COMBINE_MOD,  /* with the divisor's sign */
  QS_COMBINE_FMOD, /* with the dividend's */
  QS_COMBINE_AND,  /* the rest are for integers, bit by bit */
  QS_COMBINE_OR,
  QS_COMBINE_XOR,
  QS_COMBINE_SHIFT_LEFT,
  QS_COMBINE_SHIFT_RIGHT,
  QS_N_COMBINATIONS,
};

double qs_combine_reals(int kind, double a, double b);
/* Overflow wraps. A divisor is not 0. */
gint64 qs_combine_integers(int kind, gboolean is_unsigned, gint64 a, gint64 b);

/* An element of float32, float64 or int64. */
static inline double
qs_real_get(QsDtype dtype, const void *data, gsize index)
{
  return dtype == QS_DTYPE_F32   ? ((const float *)data)[index]
         : dtype == QS_DTYPE_F64 ? ((const double *)data)[index]
                                 : (double)((const gint64 *)data)[index];
}

/* An element of float32 or float64. */
static inline void
qs_real_set(QsDtype dtype, void *data, gsize index, double value)
{
  if (dtype == QS_DTYPE_F32)
    ((float *)data)[index] = (float)value;
  else
    ((double *)data)[index] = value;
}
