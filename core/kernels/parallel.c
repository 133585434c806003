#include "core/kernels/parallel.h"

#include "core/kernels/kernels.h"

#include <pthreadpool.h>
#include <stdatomic.h>

/* Long ranges suit the caches; several for each thread even out their speeds. */
enum {
  RANGES_PER_THREAD = 8
};

typedef struct {
  QsWorkFunc *work;
  void *context;
  size_t count;
  size_t length;
  atomic_size_t next;
} Queue;

QsThreads *
qs_threads_new(size_t count)
{
  return count > 1 ? pthreadpool_create(count) : NULL;
}

void
qs_threads_free(QsThreads *threads)
{
  pthreadpool_destroy(threads);
}

static void
do_nothing(void *data, size_t worker)
{
}

void
qs_threads_rest(QsThreads *threads)
{
  pthreadpool_parallelize_1d(threads, do_nothing, NULL, qs_threads_count(threads),
                             PTHREADPOOL_FLAG_YIELD_WORKERS);
}

size_t
qs_threads_count(QsThreads *threads)
{
  return pthreadpool_get_threads_count(threads);
}

static void
drain(void *data, size_t worker)
{
  Queue *queue = data;
  size_t begin;
  while ((begin = atomic_fetch_add(&queue->next, queue->length)) < queue->count)
    queue->work(queue->context, begin, qs_size_min(begin + queue->length, queue->count), worker);
}

void
qs_threads_run(QsThreads *threads, size_t count, size_t grain, QsWorkFunc *work, void *context)
{
  if (count == 0)
    return;
  if (!threads || count <= grain) {
    work(context, 0, count, 0);
    return;
  }
  size_t n_workers = qs_threads_count(threads);
  Queue queue = {work, context, count,
                 grain * qs_divide_up(count, grain * n_workers * RANGES_PER_THREAD)};
  pthreadpool_parallelize_1d(threads, drain, &queue, n_workers, 0);
}
