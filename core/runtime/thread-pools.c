#include "core/runtime/thread-pools.h"

#include <glib.h>

/* A pool is listed once for each of its users. */
static GSList *pools;
G_LOCK_DEFINE_STATIC(pools);

QsThreads *
qs_threads_acquire(size_t count)
{
  QsThreads *threads = NULL;

  G_LOCK(pools);
  for (const GSList *link = pools; link && !threads; link = link->next)
    if (qs_threads_count(link->data) == count)
      threads = link->data;
  if (!threads)
    threads = qs_threads_new(count);
  if (threads)
    pools = g_slist_prepend(pools, threads);
  G_UNLOCK(pools);
  return threads;
}

void
qs_threads_release(QsThreads *threads)
{
  if (!threads)
    return;
  G_LOCK(pools);
  pools = g_slist_remove(pools, threads);
  if (!g_slist_find(pools, threads))
    qs_threads_free(threads);
  G_UNLOCK(pools);
}
