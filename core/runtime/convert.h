/* Conversion between element types, as ONNX's Cast does it. */
#pragma once

#include "core/graph/dtype.h"
#include "core/kernels/kernels.h"

/* Bool, the float types of 16 bits or more, and integers; those under 8 bits only as a source. */
gboolean qs_can_convert(QsDtype from, QsDtype to);

/* Integers wrap. Floats are cut towards 0 on their way to an integer, and NaN becomes 0. */
void qs_convert(const QsKernels *kernels, QsDtype from, const void *x, QsDtype to, void *y,
                gsize count);

/* Returns FALSE for a type that the kernels do not have. */
gboolean qs_dtype_to_number_type(QsDtype dtype, QsNumberType *type);

/* Packs the low bits of @count bytes as the type @to, which has under 8 bits. */
void qs_pack_bytes(const guint8 *x, QsDtype to, guint8 *y, gsize count);
