#include "core/formats/array-file.h"

#include "core/formats/npy.h"
#include "core/formats/onnx/onnx-private.h"
#include "core/formats/zip.h"

#include <glib/gi18n-lib.h>

#define SKIP_BYTES 65536

struct QsArrayStream {
  QsSourceFile *file;
  QsZipReader *zip; /* (nullable) */
  QsTensor *whole;  /* (nullable): the array, where it cannot be read in pieces */
  guint64 position; /* in @whole, or else in an .npy */
  QsNpyHeader header;
};

gboolean
qs_is_array_name(const char *path)
{
  g_autofree char *lower = g_ascii_strdown(path, -1);
  return g_str_has_suffix(lower, QS_NPY_SUFFIX) || g_str_has_suffix(lower, ".npz");
}

static void
free_array(gpointer data)
{
  QsArray *array = data;
  g_free(array->path);
  g_free(array->name);
  g_clear_error(&array->problem);
  g_free(array);
}

GPtrArray *
qs_array_list_new(void)
{
  return g_ptr_array_new_with_free_func(free_array);
}

/* @name: (transfer full) */
static QsArray *
add_array(GPtrArray *arrays, const char *path, char *name, QsArrayFormat format)
{
  QsArray *array = g_new(QsArray, 1);
  *array = (QsArray){.path = g_strdup(path), .name = name, .format = format};
  g_ptr_array_add(arrays, array);
  return array;
}

const QsArray *
qs_array_find(const GPtrArray *arrays, const char *name)
{
  for (guint i = 0; i < arrays->len; i++) {
    const QsArray *array = g_ptr_array_index(arrays, i);
    if (g_str_equal(array->name, name))
      return array;
  }
  return NULL;
}

char *
qs_array_describe(const QsArray *array)
{
  if (array->format == QS_ARRAY_NPZ)
    return g_strdup_printf(_("The array “%s” in “%s”"), array->name, array->path);
  return g_strdup_printf(_("The array in “%s”"), array->path);
}

void
qs_array_stream_free(QsArrayStream *stream)
{
  g_clear_pointer(&stream->zip, qs_zip_reader_free);
  g_clear_pointer(&stream->file, qs_source_file_unref);
  g_clear_pointer(&stream->whole, qs_tensor_unref);
  g_free(stream);
}

static gboolean
read_bytes(gpointer source, void *data, gsize length, GError **error)
{
  QsArrayStream *stream = source;
  if (stream->zip)
    return qs_zip_reader_read(stream->zip, data, length, error);
  stream->position += length;
  return qs_source_file_read(stream->file, stream->position - length, data, length, error);
}

static gboolean
read_header(QsArrayStream *stream, const QsArray *array, guint64 size, GError **error)
{
  if (qs_npy_read_header(read_bytes, stream, size, &stream->header, error))
    return TRUE;
  if (array->format == QS_ARRAY_NPZ)
    g_prefix_error(error, _("Cannot read the array “%s” in “%s”. "), array->name, array->path);
  else
    g_prefix_error(error, _("Cannot read “%s”. "), array->path);
  return FALSE;
}

static gboolean
list_members(QsArrayStream *stream, const char *path, GPtrArray *arrays, GError **error)
{
  const char *name = NULL;
  guint64 size = 0;
  guint before = arrays->len;
  gboolean has_pickle = FALSE;

  stream->zip = qs_zip_reader_new(stream->file, error);
  for (guint member = 0; stream->zip && qs_zip_reader_next(stream->zip, &name, &size, error);
       member++) {
    if (!name) {
      if (arrays->len == before)
        qs_set_error(error, QS_ERROR_FILE,
                     has_pickle ? _("“%s” is a PyTorch file. Save its tensors with numpy.savez().")
                                : _("“%s” is a zip archive without NumPy arrays."),
                     path);
      return arrays->len > before;
    }
    has_pickle |= g_str_has_suffix(name, "/data.pkl");
    if (g_str_has_suffix(name, QS_NPY_SUFFIX) && !g_str_has_prefix(name, "__MACOSX/")) {
      char *stem = g_strndup(name, strlen(name) - strlen(QS_NPY_SUFFIX));
      QsArray *array = add_array(arrays, path, stem, QS_ARRAY_NPZ);
      array->member = member;
      read_header(stream, array, size, &array->problem);
      array->type = stream->header.type;
    }
  }
  return FALSE;
}

static gboolean
list_tensor(const char *path, GPtrArray *arrays, GError **error)
{
  char *name = NULL;
  g_autoptr(QsTensor) tensor = qs_onnx_read_tensor(path, &name, error);
  if (tensor)
    add_array(arrays, path, name, QS_ARRAY_PB)->type = (QsType){tensor->dtype, tensor->shape};
  return tensor != NULL;
}

static gboolean
reject_format(const QsSourceFile *file, GError **error)
{
  const char *path = qs_source_file_path(file);
  const char *kind = qs_source_file_guess_kind(file);

  if (qs_source_file_size(file) == 0)
    return QS_FAIL(error, QS_ERROR_FILE, _("“%s” is empty."), path);
  if (kind)
    return QS_FAIL(error, QS_ERROR_FILE, _("“%s” is not an .npz or .npy file: it is %s."), path,
                   kind);
  return QS_FAIL(error, QS_ERROR_FILE, _("“%s” is not an .npz or .npy file."), path);
}

gboolean
qs_array_list(const char *path, GPtrArray *arrays, GError **error)
{
  g_autoptr(QsArrayStream) stream = g_new0(QsArrayStream, 1);
  char magic[4] = {0};
  stream->file = qs_source_file_open(path, error);
  if (!stream->file)
    return FALSE;

  guint64 size = qs_source_file_size(stream->file);
  if (!qs_source_file_read(stream->file, 0, magic, MIN(size, sizeof magic), error))
    return FALSE;
  /* An archive without members starts with the record that ends one. */
  if (memcmp(magic, "PK\5\6", sizeof magic) == 0)
    return QS_FAIL(error, QS_ERROR_FILE, _("“%s” holds no arrays."), path);
  if (memcmp(magic, "PK", 2) == 0)
    return list_members(stream, path, arrays, error);
  if (memcmp(magic, "\x93N", 2) != 0)
    return g_str_has_suffix(path, ".pb") ? list_tensor(path, arrays, error)
                                         : reject_format(stream->file, error);

  QsArray *array = add_array(arrays, path, g_strdup(""), QS_ARRAY_NPY);
  gboolean ok = read_header(stream, array, size, error);
  array->type = stream->header.type;
  return ok;
}

static void
swap_bytes(guint8 *data, gsize count, gsize size)
{
  for (guint8 *element = data; element < data + count * size; element += size) {
    for (gsize low = 0, high = size - 1; low < high; low++, high--) {
      guint8 byte = element[low];
      element[low] = element[high];
      element[high] = byte;
    }
  }
}

gboolean
qs_array_stream_skip(QsArrayStream *stream, guint64 count, GError **error)
{
  guint64 left = count * qs_dtype_bits(stream->header.type.dtype) / 8;
  if (stream->whole || !stream->zip || left == 0) {
    stream->position += left;
    return TRUE;
  }

  g_autofree void *buffer = g_malloc(SKIP_BYTES);
  for (; left > 0; left -= MIN(left, SKIP_BYTES))
    if (!read_bytes(stream, buffer, MIN(left, SKIP_BYTES), error))
      return FALSE;
  return TRUE;
}

static gboolean
check_size(const QsArrayStream *stream, const QsShape *shape, GError **error)
{
  guint64 n_bytes = (guint64)qs_shape_count(shape) * (qs_dtype_bits(stream->header.type.dtype) / 8);
  if (stream->whole || n_bytes <= QS_MAX_SAMPLE_BYTES)
    return TRUE;

  g_autofree char *size = g_format_size_full(n_bytes, G_FORMAT_SIZE_IEC_UNITS);
  g_autofree char *limit = g_format_size_full(QS_MAX_SAMPLE_BYTES, G_FORMAT_SIZE_IEC_UNITS);
  return QS_FAIL(error, QS_ERROR_DATA,
                 stream->header.is_fortran
                     ? _("“%s” has an array of %s in Fortran order, and the "
                         "limit is %s. Save it with numpy.ascontiguousarray().")
                     : _("“%s” has a sample of %s, and the limit is %s."),
                 qs_source_file_path(stream->file), size, limit);
}

QsTensor *
qs_array_stream_read(QsArrayStream *stream, const QsShape *shape, GError **error)
{
  if (!check_size(stream, shape, error))
    return NULL;

  g_autoptr(QsTensor) tensor = qs_tensor_new(stream->header.type.dtype, shape, error);
  if (!tensor || tensor->n_bytes == 0)
    return g_steal_pointer(&tensor);

  guint8 *data = qs_tensor_edit(tensor);
  if (stream->whole) {
    g_return_val_if_fail(stream->position + tensor->n_bytes <= stream->whole->n_bytes, NULL);
    const guint8 *whole = qs_tensor_data(stream->whole, error);
    if (!whole)
      return NULL;
    memcpy(data, whole + stream->position, tensor->n_bytes);
    stream->position += tensor->n_bytes;
  } else if (!read_bytes(stream, data, tensor->n_bytes, error)) {
    return NULL;
  } else if (stream->header.is_big_endian) {
    swap_bytes(data, tensor->count, tensor->n_bytes / tensor->count);
  }
  return g_steal_pointer(&tensor);
}

static void
transpose_from_fortran(const guint8 *from, guint8 *to, const QsShape *shape, gsize size)
{
  gint64 index[QS_MAX_RANK] = {0};
  gint64 strides[QS_MAX_RANK] = {0};
  gint64 count = qs_shape_count(shape);
  gint64 source = 0;

  for (int axis = 0; axis < shape->rank; axis++)
    strides[axis] = qs_shape_count_range(shape, 0, axis);
  for (gint64 i = 0; i < count; i++) {
    memcpy(to + i * size, from + source * size, size);
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
      source += strides[axis];
      if (++index[axis] < shape->dims[axis])
        break;
      source -= strides[axis] * shape->dims[axis];
      index[axis] = 0;
    }
  }
}

/* In Fortran order, each sample is spread over the whole array. */
static gboolean
load_fortran(QsArrayStream *stream, GError **error)
{
  const QsType *type = &stream->header.type;
  g_autoptr(QsTensor) stored = qs_array_stream_read(stream, &type->shape, error);
  stream->whole = stored ? qs_tensor_new(type->dtype, &type->shape, error) : NULL;
  stream->position = 0;
  if (stream->whole)
    transpose_from_fortran(qs_tensor_edit(stored), qs_tensor_edit(stream->whole), &type->shape,
                           qs_dtype_bits(type->dtype) / 8);
  return stream->whole != NULL;
}

static gboolean
open_numpy(QsArrayStream *stream, const QsArray *array, GError **error)
{
  stream->file = qs_source_file_open(array->path, error);
  if (!stream->file)
    return FALSE;

  guint64 size = qs_source_file_size(stream->file);
  if (array->format == QS_ARRAY_NPZ) {
    const char *name = NULL;
    stream->zip = qs_zip_reader_new(stream->file, error);
    for (guint member = 0; member <= array->member; member++)
      if (!stream->zip || !qs_zip_reader_next(stream->zip, &name, &size, error))
        return FALSE;
    /* The file was replaced; the caller sees that the type differs. */
    if (!name || !g_str_has_prefix(name, array->name))
      return TRUE;
  }
  return read_header(stream, array, size, error) &&
         (!stream->header.is_fortran || load_fortran(stream, error));
}

static gboolean
open_tensor(QsArrayStream *stream, const QsArray *array, GError **error)
{
  g_autofree char *name = NULL;
  stream->whole = qs_onnx_read_tensor(array->path, &name, error);
  if (stream->whole)
    stream->header.type = (QsType){stream->whole->dtype, stream->whole->shape};
  return stream->whole != NULL;
}

QsArrayStream *
qs_array_stream_new(const QsArray *array, GError **error)
{
  if (array->problem) {
    g_propagate_error(error, g_error_copy(array->problem));
    return NULL;
  }

  g_autoptr(QsArrayStream) stream = g_new0(QsArrayStream, 1);
  if (!(array->format == QS_ARRAY_PB ? open_tensor : open_numpy)(stream, array, error))
    return NULL;

  const QsType *type = &stream->header.type;
  if (type->dtype != array->type.dtype || !qs_shape_equal(&type->shape, &array->type.shape)) {
    qs_fail_as_changed(array->path, error);
    return NULL;
  }
  return g_steal_pointer(&stream);
}
