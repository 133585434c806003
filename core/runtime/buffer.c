#include "core/runtime/buffer.h"

#include "core/runtime/arena.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  HUGE_PAGE = 2 << 20
};

/* On the heap, large buffers leave holes that add a fifth to a model's memory. But the sanitizer
 * watches the heap alone. */
#ifdef __SANITIZE_ADDRESS__
#define MIN_MAPPED_SIZE G_MAXSIZE
#else
#define MIN_MAPPED_SIZE (128 << 10)
#endif

/* Returns: (nullable) */
static char *
map_pages(gsize size)
{
  void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  return start == MAP_FAILED ? NULL : start;
}

/* Kernels stride through more small pages than the TLB holds. */
static char *
map_huge_pages(gsize size)
{
  char *start = map_pages(size + HUGE_PAGE);

  if (!start)
    return NULL;

  gsize skipped = -(guintptr)start % HUGE_PAGE;
  if (skipped > 0)
    munmap(start, skipped);
  munmap(start + skipped + size, HUGE_PAGE - skipped);
#ifdef MADV_HUGEPAGE
  madvise(start + skipped, size, MADV_HUGEPAGE);
#endif
  return start + skipped;
}

QsBuffer *
qs_buffer_new(gsize size)
{
  QsBuffer buffer = {NULL};

  if (size > G_MAXSSIZE)
    return NULL;
  if (size >= MIN_MAPPED_SIZE) {
    buffer.mapped_size = size + -size % (gsize)sysconf(_SC_PAGESIZE);
    buffer.data = (size < HUGE_PAGE ? map_pages : map_huge_pages)(buffer.mapped_size);
  } else if (posix_memalign(&buffer.data, QS_ALIGNMENT, MAX(size, 1)) != 0) {
    return NULL;
  }
  return buffer.data ? g_memdup2(&buffer, sizeof buffer) : NULL;
}

void
qs_buffer_free(QsBuffer *buffer)
{
  if (!buffer)
    return;
  if (buffer->mapped_size > 0)
    munmap(buffer->data, buffer->mapped_size);
  else
    free(buffer->data);
  g_free(buffer);
}
