#include "core/formats/calibration-file.h"

#include "core/formats/array-file.h"
#include "core/formats/npz-writer.h"

#include <glib/gi18n-lib.h>

#define VERSION 1

enum {
  ARRAY_VERSION,
  ARRAY_MODEL_HASH,
  ARRAY_SAMPLES,
  ARRAY_NAMES,
  ARRAY_RANGES,
  N_ARRAYS,
};

static const struct {
  const char *name;
  QsDtype dtype;
  int rank;
} layout[N_ARRAYS] = {
    [ARRAY_VERSION] = {"version", QS_DTYPE_S64, 0},
    [ARRAY_MODEL_HASH] = {"model_sha256", QS_DTYPE_U8, 1},
    [ARRAY_SAMPLES] = {"samples", QS_DTYPE_S64, 0},
    [ARRAY_NAMES] = {"names", QS_DTYPE_U8, 1},
    [ARRAY_RANGES] = {"ranges", QS_DTYPE_F32, 2},
};

static gboolean
reject(const char *path, int index, GError **error)
{
  g_set_error(error, QS_ERROR, QS_ERROR_FILE,
              _("“%s” is not a calibration that Quantscope wrote: its array “%s” is missing or "
                "wrong."),
              path, layout[index].name);
  return FALSE;
}

static QsTensor *
read_array(const char *path, const GPtrArray *arrays, int index, GError **error)
{
  const QsArray *array = qs_array_find(arrays, layout[index].name);
  if (!array || array->problem || array->type.dtype != layout[index].dtype ||
      array->type.shape.rank != layout[index].rank) {
    reject(path, index, error);
    return NULL;
  }
  g_autoptr(QsArrayStream) stream = qs_array_stream_new(array, error);
  return stream ? qs_array_stream_read(stream, &array->type.shape, error) : NULL;
}

static gboolean
check_version(const char *path, const QsTensor *version, GError **error)
{
  if (qs_tensor_get_int(version, 0) <= VERSION)
    return TRUE;
  g_set_error(error, QS_ERROR, QS_ERROR_FILE,
              _("“%s” was written by a newer Quantscope. Update the program to read it."), path);
  return FALSE;
}

static gboolean
add_ranges(QsCalibration *calibration, const char *path, QsTensor *names, QsTensor *ranges,
           GError **error)
{
  const char *text = qs_tensor_edit(names);
  const float *numbers = qs_tensor_edit(ranges);
  gsize used = 0;

  if (ranges->shape.dims[1] != 2)
    return reject(path, ARRAY_RANGES, error);
  for (gsize i = 0; i < ranges->count; i += 2) {
    if (used == names->count || !memchr(text + used, 0, names->count - used))
      return reject(path, ARRAY_NAMES, error);
    qs_calibration_add(calibration, text + used, numbers[i], numbers[i + 1]);
    used += strlen(text + used) + 1;
  }
  return used == names->count || reject(path, ARRAY_NAMES, error);
}

QsCalibration *
qs_calibration_read(const char *path, GError **error)
{
  g_autoptr(GPtrArray) arrays = qs_array_list_new();
  g_autoptr(GPtrArray) owner = g_ptr_array_new_with_free_func((GDestroyNotify)qs_tensor_unref);
  QsTensor *tensors[N_ARRAYS];

  if (!qs_array_list(path, arrays, error))
    return NULL;
  for (int i = 0; i < N_ARRAYS; i++) {
    tensors[i] = read_array(path, arrays, i, error);
    if (!tensors[i])
      return NULL;
    g_ptr_array_add(owner, tensors[i]);
    if (i == ARRAY_VERSION && !check_version(path, tensors[i], error))
      return NULL;
  }

  QsTensor *hash_bytes = tensors[ARRAY_MODEL_HASH];
  g_autofree char *hash = g_strndup(qs_tensor_edit(hash_bytes), hash_bytes->count);
  g_autoptr(QsCalibration) calibration =
      qs_calibration_new(hash, (guint)qs_tensor_get_int(tensors[ARRAY_SAMPLES], 0));
  return add_ranges(calibration, path, tensors[ARRAY_NAMES], tensors[ARRAY_RANGES], error)
             ? g_steal_pointer(&calibration)
             : NULL;
}

static gboolean
append(QsNpzWriter *writer, int index, QsShape shape, const void *data, GError **error)
{
  g_autoptr(QsTensor) tensor = qs_tensor_new_from_data(layout[index].dtype, &shape, data);
  return qs_npz_writer_append(writer, layout[index].name, tensor, error);
}

QsAtomicFile *
qs_calibration_prepare(const QsCalibration *calibration, const char *path, GError **error)
{
  gsize count = calibration->ranges->len;
  g_autoptr(GString) names = g_string_new(NULL);
  g_autofree float *ranges = g_new(float, 2 * count + 1);
  for (gsize i = 0; i < count; i++) {
    const QsRange *range = g_ptr_array_index(calibration->ranges, i);
    g_string_append_c(g_string_append(names, range->tensor), '\0');
    ranges[2 * i] = range->min;
    ranges[2 * i + 1] = range->max;
  }

  const char *hash = calibration->model_hash;
  g_autoptr(QsNpzWriter) writer = qs_npz_writer_new(path, FALSE, error);
  gboolean ok =
      writer && append(writer, ARRAY_VERSION, QS_SHAPE_SCALAR, &(gint64){VERSION}, error) &&
      append(writer, ARRAY_MODEL_HASH, QS_SHAPE(strlen(hash)), hash, error) &&
      append(writer, ARRAY_SAMPLES, QS_SHAPE_SCALAR, &(gint64){calibration->n_samples}, error) &&
      append(writer, ARRAY_NAMES, QS_SHAPE(names->len), names->str, error) &&
      append(writer, ARRAY_RANGES, QS_SHAPE(count, 2), ranges, error);
  return ok ? qs_npz_writer_prepare(writer, error) : NULL;
}
