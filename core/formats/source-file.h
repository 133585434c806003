/* A file that is read piece by piece, long after it was opened, from any thread.
 *
 * It is not mapped, because a mapped file that shrinks kills the process. */
#pragma once

#include "core/graph/job.h"

typedef struct QsSourceFile QsSourceFile;

/* Fails, naming the cause, unless @path is a regular file. Returns: (transfer full) */
QsSourceFile *qs_source_file_open(const char *path, GError **error);
QsSourceFile *qs_source_file_ref(QsSourceFile *file);
void qs_source_file_unref(QsSourceFile *file);

/* Before it is shared: gives up the descriptor, so that each read opens the path again. */
void qs_source_file_release(QsSourceFile *file);

const char *qs_source_file_path(const QsSourceFile *file);
guint64 qs_source_file_size(const QsSourceFile *file);

/* Fails too when the file has been rewritten since it was opened. */
gboolean qs_source_file_read(const QsSourceFile *file, guint64 offset, void *data, gsize length,
                             GError **error);

/* Whether its path leads to another file by now. */
gboolean qs_source_file_is_replaced(const QsSourceFile *file);

/* What a file is that was given in place of another: "a Git LFS pointer…".
 * Returns: (nullable): translated */
const char *qs_source_file_guess_kind(const QsSourceFile *file);

/* Sets a QS_ERROR_FILE from @code, an errno. Returns: FALSE */
gboolean qs_fail_to_read(const char *path, int code, GError **error);
/* Sets the error that a file was rewritten while it was open. Returns: FALSE */
gboolean qs_fail_as_changed(const char *path, GError **error);

/* Words to follow "it is". Returns: (transfer full) */
char *qs_describe_excess(guint64 max_bytes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsSourceFile, qs_source_file_unref)
