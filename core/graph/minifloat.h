/* The float types of 8 bits and fewer. */
#pragma once

#include "core/graph/dtype.h"

typedef enum {
  QS_ROUND_UP,
  QS_ROUND_DOWN,
  QS_ROUND_NEAREST,
} QsRoundMode;

/* Zeroed, these are ONNX's defaults. */
typedef struct {
  gboolean overflows; /* a number past the largest becomes infinity or NaN, and does not saturate */
  QsRoundMode mode;   /* for float8e8m0; the other types round half to even */
} QsMinifloatRules;

gboolean qs_dtype_is_minifloat(QsDtype dtype);

float qs_minifloat_decode(QsDtype dtype, guint8 code);
guint8 qs_minifloat_encode(QsDtype dtype, double value, QsMinifloatRules rules);
