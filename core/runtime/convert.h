/* Conversion between element types, as ONNX's Cast does it. */
#pragma once

#include "core/graph/minifloat.h"
#include "core/kernels/kernels.h"

/* Whether both are bool, integers or floats. */
gboolean qs_can_convert(QsDtype from, QsDtype to);

/* Integers wrap. Floats are cut towards 0 on their way to an integer, and NaN becomes 0. */
void qs_convert(const QsKernels *kernels, QsDtype from, const void *x, QsDtype to, void *y,
                gsize count);
/* The same, with other rules than the default ones for a float of 8 bits or fewer. */
void qs_convert_by_rules(QsDtype from, const void *x, QsDtype to, QsMinifloatRules rules, void *y,
                         gsize count);
/* One float on its way to the integer type @dtype, before it wraps. */
gint64 qs_cut_fraction(double x, QsDtype dtype);

/* Returns FALSE for a type that the kernels do not have. */
gboolean qs_dtype_to_number_type(QsDtype dtype, QsNumberType *type);

/* Packs the low bits of @count bytes as the type @to, which has at most 8 bits. */
void qs_pack_bytes(const guint8 *x, QsDtype to, guint8 *y, gsize count);
