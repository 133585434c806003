/* The process quantscope-engine, here or behind a command, as a stream of bytes both ways. */
#pragma once

#include "core/graph/job.h"

typedef struct QsProcess QsProcess;

/* @via: (nullable). Returns: (transfer full) */
QsProcess *qs_process_start(const char *via, GError **error);
/* Ends it, which takes two seconds at most. */
void qs_process_free(QsProcess *process);

/* These fail on cancellation; with G_IO_ERROR_TIMED_OUT after @timeout_s without a byte; and with
 * G_IO_ERROR_CLOSED if the process is gone. */
gboolean qs_process_write(QsProcess *process, const void *data, gsize size, guint timeout_s,
                          const QsJob *job, GError **error);
gboolean qs_process_read(QsProcess *process, void *data, gsize size, guint timeout_s,
                         const QsJob *job, GError **error);

/* Ends it. @words: (out) (transfer full): the end of its standard error.
 * Returns: its exit code as a shell gives it, with 128 added to a signal */
int qs_process_stop(QsProcess *process, char **words);

/* Where the engine's sources are installed. Returns: (transfer full) */
char *qs_process_dup_sources_folder(void);
