/* The arrays in .npy, .npz and ONNX .pb files, read a piece at a time. */
#pragma once

#include "core/graph/tensor.h"

typedef enum {
  QS_ARRAY_NPY,
  QS_ARRAY_NPZ,
  QS_ARRAY_PB,
} QsArrayFormat;

typedef struct {
  char *path;
  char *name;   /* in an .npz or .pb; empty otherwise */
  guint member; /* its place in an .npz */
  QsArrayFormat format;
  QsType type;
  GError *problem; /* (nullable): why it cannot be read; it may not be needed */
} QsArray;

typedef struct QsArrayStream QsArrayStream;

/* Whether @path ends in .npy or .npz. */
gboolean qs_is_array_name(const char *path);

/* Returns: (transfer full): for qs_array_list() */
GPtrArray *qs_array_list_new(void);
/* Adds a QsArray to @arrays for each one in the file, whose format its content tells. */
gboolean qs_array_list(const char *path, GPtrArray *arrays, GError **error);
/* Returns: (nullable) (transfer none) */
const QsArray *qs_array_find(const GPtrArray *arrays, const char *name);
/* Returns: (transfer full): the start of a sentence: "The array “x” in “data.npz”" */
char *qs_array_describe(const QsArray *array);

/* Returns: (transfer full) */
QsArrayStream *qs_array_stream_new(const QsArray *array, GError **error);
void qs_array_stream_free(QsArrayStream *stream);
/* Passes over @count elements. */
gboolean qs_array_stream_skip(QsArrayStream *stream, guint64 count, GError **error);
/* The next elements in row-major order, in the array's type. Returns: (transfer full) */
QsTensor *qs_array_stream_read(QsArrayStream *stream, const QsShape *shape, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsArrayStream, qs_array_stream_free)
