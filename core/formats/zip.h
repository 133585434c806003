/* Zip archives through libarchive, with UTF-8 names whatever the user's locale. */
#pragma once

#include "core/formats/atomic-file.h"
#include "core/formats/source-file.h"

typedef struct QsZipReader QsZipReader;
typedef struct QsZipWriter QsZipWriter;

/* Returns: (transfer full) */
QsZipReader *qs_zip_reader_new(QsSourceFile *file, GError **error);
void qs_zip_reader_free(QsZipReader *reader);
/* Moves to the next member. @name: (out) (transfer none): NULL after the last */
gboolean qs_zip_reader_next(QsZipReader *reader, const char **name, guint64 *size, GError **error);
/* Checks the member's checksum once its last byte is read. */
gboolean qs_zip_reader_read(QsZipReader *reader, void *data, gsize length, GError **error);

/* Stores without compression or dates, so equal content gives equal bytes.
 * @file: must outlive the result. Returns: (transfer full) */
QsZipWriter *qs_zip_writer_new(QsAtomicFile *file, GError **error);
void qs_zip_writer_free(QsZipWriter *writer);
gboolean qs_zip_writer_begin(QsZipWriter *writer, const char *name, guint64 size, GError **error);
gboolean qs_zip_writer_write(QsZipWriter *writer, const void *data, gsize length, GError **error);
gboolean qs_zip_writer_close(QsZipWriter *writer, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsZipReader, qs_zip_reader_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsZipWriter, qs_zip_writer_free)
