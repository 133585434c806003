/* NumPy's .npy format: the header in front of an array's data. */
#pragma once

#include "core/graph/tensor.h"

#define QS_NPY_SUFFIX ".npy"

typedef struct {
  QsType type;
  gboolean is_fortran; /* the first axis varies fastest */
  gboolean is_big_endian;
  guint64 header_bytes;
  guint64 data_bytes;
} QsNpyHeader;

typedef gboolean (*QsReadFunc)(gpointer source, void *data, gsize length, GError **error);

/* Reads the header of an array that takes @size bytes with it, and checks that the data fits.
 * Errors of the format are sentences that do not name the file. */
gboolean qs_npy_read_header(QsReadFunc read, gpointer source, guint64 size, QsNpyHeader *header,
                            GError **error);

/* Whether NumPy has the type. */
gboolean qs_npy_has_dtype(QsDtype dtype);
/* The header of a little-endian, row-major array. Returns: (transfer full) */
GBytes *qs_npy_format_header(const QsType *type);
