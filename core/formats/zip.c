#include "core/formats/zip.h"

#include "core/graph/bounds.h"

#include <archive.h>
#include <archive_entry.h>
#include <glib/gi18n-lib.h>
#include <locale.h>

#define BUFFER_BYTES 65536

struct QsZipReader {
  struct archive *archive;
  QsSourceFile *file;
  GError *failure; /* of the file, which libarchive cannot carry */
  guint64 position;
  guint64 left;    /* of the current member */
  guint n_members; /* so far */
  guint8 buffer[BUFFER_BYTES];
};

struct QsZipWriter {
  struct archive *archive;
  QsAtomicFile *file;
  GError *failure;
};

/* libarchive converts names to the thread's character set, and loses those that do not fit.
 * Returns: the locale to go back to */
static locale_t
enter_utf8(void)
{
  static locale_t utf8;
  static gsize once;
  if (g_once_init_enter(&once)) {
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    g_once_init_leave(&once, 1);
  }
  return uselocale(utf8);
}

static char *
dup_cause(struct archive *archive)
{
  const char *cause = archive_error_string(archive);
  return g_strstrip(g_strdup(cause ? cause : _("unknown cause")));
}

static la_ssize_t
read_file(struct archive *archive, void *data, const void **buffer)
{
  QsZipReader *reader = data;
  guint64 size = qs_source_file_size(reader->file);
  gsize length = MIN(BUFFER_BYTES, size - MIN(size, reader->position));

  if (reader->failure || !qs_source_file_read(reader->file, reader->position, reader->buffer,
                                              length, &reader->failure))
    return ARCHIVE_FATAL;
  reader->position += length;
  *buffer = reader->buffer;
  return (la_ssize_t)length;
}

static la_int64_t
seek_file(struct archive *archive, void *data, la_int64_t offset, int whence)
{
  QsZipReader *reader = data;
  guint64 base = whence == SEEK_END   ? qs_source_file_size(reader->file)
                 : whence == SEEK_CUR ? reader->position
                                      : 0;
  la_int64_t position = 0;
  if (__builtin_add_overflow(base, offset, &position) || position < 0)
    return ARCHIVE_FATAL;
  reader->position = position;
  return position;
}

static gboolean
fail_to_read(QsZipReader *reader, GError **error)
{
  g_autofree char *cause = dup_cause(reader->archive);
  if (reader->failure)
    g_propagate_error(error, g_error_copy(reader->failure));
  else
    qs_set_error(error, QS_ERROR_FILE, _("“%s” is truncated or damaged: %s."),
                 qs_source_file_path(reader->file), cause);
  return FALSE;
}

QsZipReader *
qs_zip_reader_new(QsSourceFile *file, GError **error)
{
  g_autoptr(QsZipReader) reader = g_new0(QsZipReader, 1);
  reader->file = qs_source_file_ref(file);
  reader->archive = archive_read_new();
  archive_read_support_format_zip_seekable(reader->archive);
  archive_read_set_read_callback(reader->archive, read_file);
  archive_read_set_seek_callback(reader->archive, seek_file);
  archive_read_set_callback_data(reader->archive, reader);

  if (archive_read_open1(reader->archive) == ARCHIVE_OK)
    return g_steal_pointer(&reader);
  archive_set_error(reader->archive, 0, "%s", _("the archive’s list of contents is missing"));
  fail_to_read(reader, error);
  return NULL;
}

void
qs_zip_reader_free(QsZipReader *reader)
{
  archive_read_free(reader->archive);
  qs_source_file_unref(reader->file);
  g_clear_error(&reader->failure);
  g_free(reader);
}

gboolean
qs_zip_reader_next(QsZipReader *reader, const char **name, guint64 *size, GError **error)
{
  struct archive_entry *entry = NULL;
  locale_t before = enter_utf8();
  int status = archive_read_next_header(reader->archive, &entry);
  gboolean found = status == ARCHIVE_OK || status == ARCHIVE_WARN;
  const char *pathname = found ? archive_entry_pathname(entry) : NULL;
  uselocale(before);

  *name = found && !pathname ? "" : pathname;
  *size = reader->left = found ? archive_entry_size(entry) : 0;
  if (!found)
    return status == ARCHIVE_EOF || fail_to_read(reader, error);

  const char *path = qs_source_file_path(reader->file);
  if (++reader->n_members > QS_MAX_ARCHIVE_MEMBERS)
    return QS_FAIL(error, QS_ERROR_FILE, _("“%s” has more than %d members."), path,
                   QS_MAX_ARCHIVE_MEMBERS);
  if (reader->left / QS_MAX_ARCHIVE_EXPANSION > qs_source_file_size(reader->file))
    return QS_FAIL(error, QS_ERROR_FILE, _("“%s” would expand to more than %d times its size."),
                   path, QS_MAX_ARCHIVE_EXPANSION);
  return TRUE;
}

gboolean
qs_zip_reader_read(QsZipReader *reader, void *data, gsize length, GError **error)
{
  for (gsize done = 0; done < length;) {
    la_ssize_t got = archive_read_data(reader->archive, (guint8 *)data + done, length - done);
    if (got == 0)
      archive_set_error(reader->archive, 0, "%s", _("an array ends early"));
    if (got <= 0)
      return fail_to_read(reader, error);
    done += got;
  }

  guint8 past_the_end;
  reader->left -= MIN(length, reader->left);
  return reader->left > 0 || archive_read_data(reader->archive, &past_the_end, 1) >= 0 ||
         fail_to_read(reader, error);
}

static la_ssize_t
write_file(struct archive *archive, void *data, const void *buffer, size_t length)
{
  QsZipWriter *writer = data;
  /* The failure is reported by check_written(); libarchive leaks when it learns of one. */
  if (!writer->failure)
    qs_atomic_file_write(writer->file, buffer, length, &writer->failure);
  return (la_ssize_t)length;
}

static gboolean
check_written(QsZipWriter *writer, la_ssize_t status, GError **error)
{
  if (writer->failure) {
    g_propagate_error(error, g_error_copy(writer->failure));
    return FALSE;
  }
  if (status >= 0 || status == ARCHIVE_WARN)
    return TRUE;
  g_autofree char *cause = dup_cause(writer->archive);
  return qs_atomic_file_fail(writer->file, cause, error);
}

QsZipWriter *
qs_zip_writer_new(QsAtomicFile *file, GError **error)
{
  g_autoptr(QsZipWriter) writer = g_new0(QsZipWriter, 1);
  writer->file = file;
  writer->archive = archive_write_new();
  archive_write_set_format_zip(writer->archive);
  archive_write_set_format_option(writer->archive, "zip", "compression", "store");
  archive_write_set_bytes_per_block(writer->archive, 0);

  int status = archive_write_open(writer->archive, writer, NULL, write_file, NULL);
  return check_written(writer, status, error) ? g_steal_pointer(&writer) : NULL;
}

void
qs_zip_writer_free(QsZipWriter *writer)
{
  archive_write_free(writer->archive);
  g_clear_error(&writer->failure);
  g_free(writer);
}

gboolean
qs_zip_writer_begin(QsZipWriter *writer, const char *name, guint64 size, GError **error)
{
  g_autofree char *valid_name = g_utf8_make_valid(name, -1);
  struct archive_entry *entry = archive_entry_new();
  locale_t before = enter_utf8();

  archive_entry_set_pathname(entry, valid_name);
  archive_entry_set_size(entry, (la_int64_t)size);
  archive_entry_set_filetype(entry, AE_IFREG);
  archive_entry_set_perm(entry, 0644);
  int status = archive_write_header(writer->archive, entry);
  uselocale(before);
  archive_entry_free(entry);
  return check_written(writer, status, error);
}

gboolean
qs_zip_writer_write(QsZipWriter *writer, const void *data, gsize length, GError **error)
{
  return check_written(writer, archive_write_data(writer->archive, data, length), error);
}

gboolean
qs_zip_writer_close(QsZipWriter *writer, GError **error)
{
  return check_written(writer, archive_write_close(writer->archive), error);
}
