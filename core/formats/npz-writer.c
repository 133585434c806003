/* A zip archive takes one array after the other, and each one's size first. So the parts wait in a
 * scratch file until the end. */
#include "core/formats/npz-writer.h"

#include "core/formats/npy.h"
#include "core/formats/zip.h"

#include <glib/gi18n-lib.h>

#define COPY_BYTES (1 << 20)

typedef struct {
  guint64 offset;
  guint64 length;
  guint type; /* its place in its member's */
} Extent;

typedef struct {
  char *name;
  QsType part;       /* the first */
  gint64 n_rows;     /* along the parts' own first axis */
  gboolean is_apart; /* the parts do not make one array */
  GArray *types;     /* of QsType: one more whenever a part differs from the last */
  GArray *extents;   /* of Extent, one for each part, in the scratch file */
} Member;

struct QsNpzWriter {
  char *path;
  gboolean stacked;
  QsAtomicFile *scratch;
  GPtrArray *members; /* of Member */
};

static void
free_member(gpointer data)
{
  Member *member = data;
  g_free(member->name);
  g_array_unref(member->types);
  g_array_unref(member->extents);
  g_free(member);
}

QsNpzWriter *
qs_npz_writer_new(const char *path, gboolean stacked, GError **error)
{
  QsAtomicFile *scratch = qs_atomic_file_new(path, error);
  if (!scratch)
    return NULL;

  QsNpzWriter *writer = g_new0(QsNpzWriter, 1);
  writer->path = g_strdup(path);
  writer->stacked = stacked;
  writer->scratch = scratch;
  writer->members = g_ptr_array_new_with_free_func(free_member);
  return writer;
}

void
qs_npz_writer_free(QsNpzWriter *writer)
{
  qs_atomic_file_free(writer->scratch);
  g_ptr_array_unref(writer->members);
  g_free(writer->path);
  g_free(writer);
}

/* Returns: (nullable) */
static Member *
find_member(const QsNpzWriter *writer, const char *name)
{
  for (guint i = 0; i < writer->members->len; i++) {
    Member *member = g_ptr_array_index(writer->members, i);
    if (g_str_equal(member->name, name))
      return member;
  }
  return NULL;
}

static Member *
find_or_add_member(QsNpzWriter *writer, const char *name, const QsTensor *part)
{
  Member *member = find_member(writer, name);

  if (member)
    return member;
  member = g_new0(Member, 1);
  member->types = g_array_new(FALSE, FALSE, sizeof(QsType));
  member->name = g_strdup(name);
  member->part = (QsType){part->dtype, part->shape};
  member->extents = g_array_new(FALSE, FALSE, sizeof(Extent));
  g_ptr_array_add(writer->members, member);
  return member;
}

static gboolean
joins_first(const QsNpzWriter *writer, const Member *member, const QsTensor *part)
{
  QsShape expected = member->part.shape;

  if (!writer->stacked && expected.rank > 0)
    expected.dims[0] = QS_DIM_UNKNOWN;
  return part->dtype == member->part.dtype && qs_shape_compatible(&expected, &part->shape);
}

/* NumPy lacks bfloat16, floats of 8 bits or fewer, and integers under 8 bits. Returns: (transfer
 * full) */
static QsTensor *
widen(const QsNpzWriter *writer, const char *name, const QsTensor *part, GError **error)
{
  if (!qs_dtype_is_float(part->dtype) && !qs_dtype_is_integer(part->dtype))
    return QS_FAIL_NULL(error, QS_ERROR_UNSUPPORTED,
                        _("Cannot write “%s”: “%s” has the type %s, which is not supported there."),
                        writer->path, name, qs_dtype_name(part->dtype));

  QsDtype dtype = qs_dtype_is_float(part->dtype) ? QS_DTYPE_F32 : QS_DTYPE_S8;
  QsTensor *wide = qs_tensor_new(dtype, &part->shape, error);
  for (gsize i = 0; wide && i < part->count; i++)
    qs_tensor_set(wide, i, qs_tensor_get(part, i));
  return wide;
}

static gboolean
store_part(QsNpzWriter *writer, const char *name, const QsTensor *part, GError **error)
{
  Member *member = find_or_add_member(writer, name, part);
  Extent extent = {qs_atomic_file_size(writer->scratch), part->n_bytes};
  if (!qs_atomic_file_write(writer->scratch, qs_tensor_data(part, NULL), part->n_bytes, error))
    return FALSE;

  const QsType *last =
      member->types->len > 0 ? &g_array_index(member->types, QsType, member->types->len - 1) : NULL;
  if (!last || last->dtype != part->dtype || !qs_shape_equal(&last->shape, &part->shape))
    g_array_append_vals(member->types, &(QsType){part->dtype, part->shape}, 1);
  extent.type = member->types->len - 1;
  member->is_apart |= !joins_first(writer, member, part);
  g_array_append_val(member->extents, extent);
  member->n_rows += part->shape.rank > 0 ? part->shape.dims[0] : 1;
  return TRUE;
}

gboolean
qs_npz_writer_append(QsNpzWriter *writer, const char *name, const QsTensor *part, GError **error)
{
  if (part->n_bytes > 0 && !qs_tensor_data(part, error))
    return FALSE;
  if (qs_npy_has_dtype(part->dtype))
    return store_part(writer, name, part, error);

  g_autoptr(QsTensor) wide = widen(writer, name, part, error);
  return wide && store_part(writer, name, wide, error);
}

static gboolean
find_whole_type(const QsNpzWriter *writer, const Member *member, QsType *type, GError **error)
{
  QsShape *shape = &type->shape;
  *type = member->part;

  if (!writer->stacked && shape->rank > 0) {
    shape->dims[0] = member->n_rows;
  } else if (writer->stacked || member->extents->len > 1) {
    if (shape->rank == QS_MAX_RANK) {
      g_autofree char *cause =
          g_strdup_printf(_("an array would have more than %d dimensions"), QS_MAX_RANK);
      return qs_atomic_file_fail(writer->scratch, cause, error);
    }
    memmove(shape->dims + 1, shape->dims, shape->rank++ * sizeof *shape->dims);
    shape->dims[0] = member->extents->len;
  }
  return TRUE;
}

static gboolean
write_array(QsNpzWriter *writer, const char *stem, const QsType *type, const Extent *extents,
            guint count, QsZipWriter *zip, GError **error)
{
  g_autoptr(GBytes) header = qs_npy_format_header(type);
  g_autofree char *name = g_strconcat(stem, QS_NPY_SUFFIX, NULL);
  g_autofree void *buffer = g_malloc(COPY_BYTES);
  guint64 n_bytes = g_bytes_get_size(header);

  for (guint i = 0; i < count; i++)
    n_bytes += extents[i].length;
  if (!qs_zip_writer_begin(zip, name, n_bytes, error) ||
      !qs_zip_writer_write(zip, g_bytes_get_data(header, NULL), g_bytes_get_size(header), error))
    return FALSE;

  for (const Extent *extent = extents; extent < extents + count; extent++)
    for (guint64 done = 0; done < extent->length; done += COPY_BYTES) {
      gsize length = MIN(COPY_BYTES, extent->length - done);
      if (!qs_atomic_file_read(writer->scratch, extent->offset + done, buffer, length, error) ||
          !qs_zip_writer_write(zip, buffer, length, error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
write_member(QsNpzWriter *writer, const Member *member, QsZipWriter *zip, GError **error)
{
  const Extent *extents = &g_array_index(member->extents, Extent, 0);
  QsType type;

  if (!member->is_apart)
    return find_whole_type(writer, member, &type, error) &&
           write_array(writer, member->name, &type, extents, member->extents->len, zip, error);
  for (guint i = 0; i < member->extents->len; i++) {
    g_autofree char *stem = g_strdup_printf("%s/%u", member->name, i);
    if (!write_array(writer, stem, &g_array_index(member->types, QsType, extents[i].type),
                     &extents[i], 1, zip, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
qs_npz_writer_keeps_apart(const QsNpzWriter *writer, const char *name)
{
  const Member *member = find_member(writer, name);

  return member && member->is_apart;
}

QsAtomicFile *
qs_npz_writer_prepare(QsNpzWriter *writer, GError **error)
{
  g_autoptr(QsAtomicFile) file = qs_atomic_file_new(writer->path, error);
  g_autoptr(QsZipWriter) zip = file ? qs_zip_writer_new(file, error) : NULL;
  if (!zip)
    return NULL;

  for (guint i = 0; i < writer->members->len; i++)
    if (!write_member(writer, g_ptr_array_index(writer->members, i), zip, error))
      return NULL;
  return qs_zip_writer_close(zip, error) ? g_steal_pointer(&file) : NULL;
}

gboolean
qs_npz_writer_finish(QsNpzWriter *writer, GError **error)
{
  g_autoptr(QsAtomicFile) file = qs_npz_writer_prepare(writer, error);
  return file && qs_atomic_file_commit(file, error);
}
