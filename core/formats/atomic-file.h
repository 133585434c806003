/* Writes a file under a temporary name, so that a failure leaves the old one as it was. */
#pragma once

#include "core/graph/job.h"

typedef struct QsAtomicFile QsAtomicFile;

/* Returns: (transfer full) */
QsAtomicFile *qs_atomic_file_new(const char *path, GError **error);
/* Discards what was not committed. */
void qs_atomic_file_free(QsAtomicFile *file);

gboolean qs_atomic_file_write(QsAtomicFile *file, const void *data, gsize length, GError **error);
/* Reads back what was written, for a file that serves as scratch space. */
gboolean qs_atomic_file_read(QsAtomicFile *file, guint64 offset, void *data, gsize length,
                             GError **error);
guint64 qs_atomic_file_size(const QsAtomicFile *file);

gboolean qs_atomic_file_commit(QsAtomicFile *file, GError **error);
/* The same without waiting for the disk, for a file that need not outlive the program. */
gboolean qs_atomic_file_commit_scratch(QsAtomicFile *file, GError **error);

/* Writes a file that refers to its companion, with @suffix added to the companion's name. */
typedef gboolean (*QsReferrerFunc)(QsAtomicFile *file, const char *suffix, gpointer user_data,
                                   GError **error);
/* Puts @file in place together with a @companion that it refers to. Whenever the program dies, the
 * path of @file leads to the old pair or to the new one. Writers take turns, so the last one's pair
 * stays. @write may be asked for a second @file. */
gboolean qs_atomic_file_commit_pair(QsAtomicFile *file, QsAtomicFile *companion,
                                    QsReferrerFunc write, gpointer user_data, GError **error);

/* Sets the error that @file cannot be written. Returns: FALSE */
gboolean qs_atomic_file_fail(const QsAtomicFile *file, const char *cause, GError **error);

/* Whether both paths lead to one file that exists. */
gboolean qs_is_same_file(const char *a, const char *b);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsAtomicFile, qs_atomic_file_free)
