#pragma once

#include <glib.h>

/* The values are ONNX's type codes. */
typedef enum {
  QS_DTYPE_UNKNOWN,
  QS_DTYPE_F32,
  QS_DTYPE_U8,
  QS_DTYPE_S8,
  QS_DTYPE_U16,
  QS_DTYPE_S16,
  QS_DTYPE_S32,
  QS_DTYPE_S64,
  QS_DTYPE_STRING,
  QS_DTYPE_BOOL,
  QS_DTYPE_F16,
  QS_DTYPE_F64,
  QS_DTYPE_U32,
  QS_DTYPE_U64,
  QS_DTYPE_C64,
  QS_DTYPE_C128,
  QS_DTYPE_BF16,
  QS_DTYPE_F8E4M3FN,
  QS_DTYPE_F8E4M3FNUZ,
  QS_DTYPE_F8E5M2,
  QS_DTYPE_F8E5M2FNUZ,
  QS_DTYPE_U4,
  QS_DTYPE_S4,
  QS_DTYPE_F4E2M1,
  QS_DTYPE_F8E8M0,
  QS_DTYPE_U2,
  QS_DTYPE_S2,
  QS_N_DTYPES,
} QsDtype;

/* QS_DTYPE_UNKNOWN for a code that we do not know. */
QsDtype qs_dtype_from_code(gint64 code);

/* "uint8", for sentences. */
const char *qs_dtype_name(QsDtype dtype);
/* "u8", for labels. */
const char *qs_dtype_short_name(QsDtype dtype);

/* 0 for strings and unknown types. */
guint qs_dtype_bits(QsDtype dtype);
gboolean qs_dtype_is_float(QsDtype dtype);
gboolean qs_dtype_is_integer(QsDtype dtype);
/* float32, float16 or bfloat16: what a precision can be chosen for. */
gboolean qs_dtype_takes_precision(QsDtype dtype);
/* int8 or uint8. */
gboolean qs_dtype_is_8bit(QsDtype dtype);

/* The ends of an integer type's range; uint64 ends at G_MAXINT64. */
gint64 qs_dtype_min(QsDtype dtype);
gint64 qs_dtype_max(QsDtype dtype);

#define QS_HALF_MAX 65504.0f
#define QS_HALF_LEAST_NORMAL 0x1p-14f

/* A number below this is taken for an attention mask. */
#define QS_MASK_BELOW (-1e8f)
/* Errors leave out larger magnitudes, since such a mask would drown all others. */
#define QS_LARGEST_COMPARED 1e30f

float qs_half_to_float(guint16 half);
/* Rounds half to even; overflows to infinity. */
guint16 qs_half_from_float(float value);
float qs_bfloat_to_float(guint16 bfloat);
guint16 qs_bfloat_from_float(float value);
