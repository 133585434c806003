/* Writes an .npz whose arrays arrive a sample at a time, without holding them in memory. */
#pragma once

#include "core/formats/atomic-file.h"
#include "core/graph/tensor.h"

typedef struct QsNpzWriter QsNpzWriter;

/* @stacked: parts go on an extra first axis, instead of being joined along their own. Scalars
 * are always stacked, unless there is only one. Returns: (transfer full) */
QsNpzWriter *qs_npz_writer_new(const char *path, gboolean stacked, GError **error);
/* Without qs_npz_writer_finish(), leaves the old file as it was. */
void qs_npz_writer_free(QsNpzWriter *writer);

gboolean qs_npz_writer_append(QsNpzWriter *writer, const char *name, const QsTensor *part,
                              GError **error);
/* Whether those parts do not make one array, and so are written as NAME/0, NAME/1 and so on. */
gboolean qs_npz_writer_keeps_apart(const QsNpzWriter *writer, const char *name);
gboolean qs_npz_writer_finish(QsNpzWriter *writer, GError **error);
/* In place of finishing. Returns: (transfer full): the written file, for the caller to commit */
QsAtomicFile *qs_npz_writer_prepare(QsNpzWriter *writer, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsNpzWriter, qs_npz_writer_free)
