/* Opens an ONNX file, and the files that hold its external data. */
#include "core/formats/onnx/onnx-private.h"

#include <errno.h>
#include <glib/gi18n-lib.h>

/* Some exporters write a file per tensor, which would use up the descriptors. */
#define MAX_OPEN_WEIGHT_FILES 128

QsOnnxSource *
qs_onnx_source_open(const char *path, GError **error)
{
  g_autoptr(QsSourceFile) file = qs_source_file_open(path, error);
  if (!file)
    return NULL;
  if (qs_source_file_size(file) == 0)
    return QS_FAIL_NULL(error, QS_ERROR_FILE, _("“%s” is empty."), path);

  QsOnnxSource *source = g_new0(QsOnnxSource, 1);
  source->file = g_steal_pointer(&file);
  source->arena = qs_arena_new();
  source->weight_files =
      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)qs_source_file_unref);
  source->unreadable_files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  return source;
}

void
qs_onnx_source_free(QsOnnxSource *source)
{
  qs_source_file_unref(source->file);
  qs_arena_free(source->arena);
  g_hash_table_unref(source->weight_files);
  g_hash_table_unref(source->unreadable_files);
  g_free(source->first_unreadable);
  g_clear_error(&source->lost_weights);
  g_free(source);
}

gboolean
qs_onnx_source_reject(const QsOnnxSource *source, const ProtobufCMessageDescriptor *type,
                      const char *cause, GError **error)
{
  const char *path = qs_source_file_path(source->file);
  const char *kind = qs_source_file_guess_kind(source->file);
  g_autofree char *guess = kind ? g_strdup_printf(_("it is %s"), kind) : NULL;
  gboolean is_model = type == &onnx__model__descriptor;

  /* Writers put field 1 first: a model's IR version. A scalar tensor starts with field 2. */
  guint8 first = 0;
  qs_source_file_read(source->file, 0, &first, 1, NULL);
  gboolean starts_well = first == 1 << 3 || (!is_model && first == 2 << 3);

  if (starts_well && !guess)
    return QS_FAIL(error, QS_ERROR_FILE, _("“%s” is truncated or damaged: %s."), path, cause);
  return QS_FAIL(error, QS_ERROR_FILE,
                 is_model ? _("“%s” is not an ONNX model: %s.")
                          : _("“%s” is not an ONNX tensor: %s."),
                 path, guess ? guess : _("its content is of another format"));
}

static gboolean
is_inside(const char *path, const char *folder)
{
  g_autofree char *resolved = realpath(folder, NULL);
  return resolved && g_str_has_prefix(path, resolved) &&
         (path[strlen(resolved)] == G_DIR_SEPARATOR || g_str_equal(resolved, G_DIR_SEPARATOR_S));
}

static gboolean
climbs_out(const char *location)
{
  g_auto(GStrv) parts = g_strsplit(location, G_DIR_SEPARATOR_S, -1);
  return g_path_is_absolute(location) || g_strv_contains((const char *const *)parts, "..");
}

/* A model must not make us read just any file, for that would end up in an export. So weights lie
 * in the model's folder; or, when the model is a link, in the folder that it leads to, which is
 * how the Hugging Face cache stores both. */
static QsSourceFile *
open_weights(const char *model_path, const char *location, GError **error)
{
  g_autofree char *folder = g_path_get_dirname(model_path);
  g_autofree char *real_model = realpath(model_path, NULL);
  g_autofree char *real_folder = g_path_get_dirname(real_model ? real_model : model_path);
  g_autofree char *beside = g_build_filename(folder, location, NULL);
  g_autofree char *beside_real = g_build_filename(real_folder, location, NULL);

  if (!climbs_out(location)) {
    gboolean only_beside_real =
        !g_file_test(beside, G_FILE_TEST_EXISTS) && g_file_test(beside_real, G_FILE_TEST_EXISTS);
    const char *path = only_beside_real ? beside_real : beside;
    g_autofree char *resolved = realpath(path, NULL);
    if (!resolved) {
      qs_fail_to_read(path, errno, error);
      return NULL;
    }
    if (is_inside(resolved, folder) || is_inside(resolved, real_folder))
      return qs_source_file_open(path, error);
  }
  return QS_FAIL_NULL(error, QS_ERROR_FILE, _("“%s” leads out of the model’s folder."), location);
}

static QsSourceFile *
find_weights(QsOnnxSource *source, const char *location, GError **error)
{
  QsSourceFile *file = g_hash_table_lookup(source->weight_files, location);
  if (file)
    return file;

  file = open_weights(qs_source_file_path(source->file), location, error);
  if (!file)
    return NULL;
  if (g_hash_table_size(source->weight_files) >= MAX_OPEN_WEIGHT_FILES)
    qs_source_file_release(file);
  g_hash_table_insert(source->weight_files, g_strdup(location), file);
  return file;
}

static const char *
find_entry(const Onnx__Tensor *tensor, const char *key)
{
  for (gsize i = tensor->n_external_data; i-- > 0;)
    if (g_strcmp0(tensor->external_data[i]->key, key) == 0)
      return tensor->external_data[i]->value;
  return NULL;
}

static gboolean
parse_entry(const Onnx__Tensor *tensor, const char *key, guint64 *number)
{
  const char *text = find_entry(tensor, key);
  return !text || g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, number, NULL);
}

static gboolean
check_span(const QsFileSpan *span, GError **error)
{
  guint64 size = qs_source_file_size(span->file);
  guint64 end = span->offset + span->length;
  if (end <= size)
    return TRUE;

  const char *path = qs_source_file_path(span->file);
  const char *kind = qs_source_file_guess_kind(span->file);
  if (kind)
    return QS_FAIL(error, QS_ERROR_FILE, _("“%s” is %s."), path, kind);
  return QS_FAIL(error, QS_ERROR_FILE,
                 _("“%s” is truncated: it has %llu bytes, and needs at least %llu."), path,
                 (unsigned long long)size, (unsigned long long)end);
}

gboolean
qs_onnx_source_locate(QsOnnxSource *source, const Onnx__Tensor *tensor, guint64 n_bytes,
                      QsFileSpan *span, GError **error)
{
  const char *location = find_entry(tensor, "location");
  guint64 stated_length = 0; /* 0 stands for "not stated" in some files too */
  *span = (QsFileSpan){.length = n_bytes};

  if (!location || !*location || !parse_entry(tensor, "offset", &span->offset) ||
      !parse_entry(tensor, "length", &stated_length) ||
      (stated_length != 0 && stated_length != n_bytes))
    return QS_FAIL(error, QS_ERROR_FILE,
                   _("The location, offset or length of its external data is wrong."));

  GError *cause = NULL;
  span->file = find_weights(source, location, &cause);
  if (span->file && check_span(span, &cause))
    return TRUE;
  g_hash_table_add(source->unreadable_files, g_strdup(location));
  if (!source->first_unreadable)
    source->first_unreadable = g_strdup(cause->message);
  g_propagate_error(error, cause);
  return FALSE;
}
