/* Threads that help with a task if they get a core in time. A pool that waits for each of its
 * threads at every step crawls on a busy machine. */
#pragma once

#include <stddef.h>

typedef struct QsThreads QsThreads;

/* Returns NULL for one thread, and when no more can be started. */
QsThreads *qs_threads_new(size_t count);
/* These take NULL as a pool of one thread. */
void qs_threads_free(QsThreads *threads);
size_t qs_threads_count(QsThreads *threads);

typedef void QsTaskFunc(void *context, size_t worker);

/* Calls @task as worker 0, and on each other thread that comes while that call lasts. So the task
 * must leave no work to the others. Returns when all calls have. */
void qs_threads_share(QsThreads *threads, QsTaskFunc *task, void *context);
