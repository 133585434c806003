/* Reference-counted tensors. Once shared, a tensor never changes, so any thread may read it. */
#pragma once

#include "core/graph/job.h"
#include "core/graph/shape.h"

/* Data is laid out as in ONNX's raw_data: row-major, types under 8 bits packed from the low
 * bits. A string tensor has no data. */
typedef struct {
  QsDtype dtype;
  QsShape shape;
  gsize count;
  gsize n_bytes;
} QsTensor;

/* Fills all tensor->n_bytes of @data. */
typedef gboolean (*QsTensorLoader)(const QsTensor *tensor, void *data, gpointer user_data,
                                   GError **error);

/* A zeroed tensor, to be filled through qs_tensor_edit(). Fails when @shape is not static or too
 * large. Returns: (transfer full) */
QsTensor *qs_tensor_new(QsDtype dtype, const QsShape *shape, GError **error);

/* A tensor whose data @loader makes when it is first needed. @destroy is called on failure too.
 * Returns: (transfer full) */
QsTensor *qs_tensor_new_lazy(QsDtype dtype, const QsShape *shape, QsTensorLoader loader,
                             gpointer user_data, GDestroyNotify destroy, GError **error);

/* Copies @data (NULL for zeros), which the caller holds, so the size cannot be absurd. Returns:
 * (transfer full) */
QsTensor *qs_tensor_new_from_data(QsDtype dtype, const QsShape *shape, const void *data);
/* Returns: (transfer full) */
QsTensor *qs_tensor_new_scalar(QsDtype dtype, double value);
/* A one-dimensional int64 tensor. Returns: (transfer full) */
QsTensor *qs_tensor_new_ints(const gint64 *values, gsize count);

QsTensor *qs_tensor_ref(QsTensor *tensor);
void qs_tensor_unref(QsTensor *tensor);

/* Returns: (transfer full): an empty list that owns its tensors */
GPtrArray *qs_tensor_list_new(void);

/* Loads the data if need be, and keeps it. Returns: (transfer none): 64-byte aligned. */
const void *qs_tensor_data(const QsTensor *tensor, GError **error);
/* Copies the data into @data without keeping it loaded: for one pass over large weights. */
gboolean qs_tensor_read(const QsTensor *tensor, void *data, GError **error);
/* The same as a loaded tensor, which is @tensor if that is loaded. Returns: (transfer full) */
QsTensor *qs_tensor_dup_loaded(const QsTensor *tensor, GError **error);
/* The data of a tensor that the caller has just made and not yet shared. */
void *qs_tensor_edit(QsTensor *tensor);

/* One element of a loaded tensor; NaN or 0 for types without a plain number (strings and
 * complex numbers). */
double qs_tensor_get(const QsTensor *tensor, gsize index);
gint64 qs_tensor_get_int(const QsTensor *tensor, gsize index);
/* Rounds half to even. Integers, and floats of 8 bits and fewer, saturate. */
void qs_tensor_set(QsTensor *tensor, gsize index, double value);

/* The same three on bare data. */
double qs_element_get(QsDtype dtype, const void *data, gsize index);
gint64 qs_element_get_int(QsDtype dtype, const void *data, gsize index);
void qs_element_set(QsDtype dtype, void *data, gsize index, double value);

/* The same numbers in another whole-byte type, converted on first use. Returns: (transfer full) */
QsTensor *qs_tensor_convert(QsTensor *tensor, QsDtype dtype, GError **error);

/* What was derived from the tensor, such as its packed form, and lives as long as it does.
 * Returns: (nullable) (transfer none) */
gpointer qs_tensor_get_memo(const QsTensor *tensor, const char *key);
/* Destroys @data if another thread has stored @key first. Returns: (transfer none): what is stored
 */
gpointer qs_tensor_add_memo(const QsTensor *tensor, const char *key, gpointer data,
                            GDestroyNotify destroy);

/* Same type, shape and bytes. A tensor that cannot be loaded equals only itself. */
gboolean qs_tensor_equal(const QsTensor *a, const QsTensor *b);

/* Returns: (transfer full): "0.5" or "[1, 2, 3, …]", with at most @max_elements numbers. */
char *qs_tensor_to_string(const QsTensor *tensor, gsize max_elements);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsTensor, qs_tensor_unref)
