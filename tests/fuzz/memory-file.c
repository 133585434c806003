#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

MemoryFile
memory_file_new(const void *data, gsize size)
{
  MemoryFile file = {memfd_create("input", MFD_CLOEXEC)};
  gssize written = write(file.fd, data, size);

  g_assert_cmpint(written, ==, size);
  g_snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
  return file;
}

void
memory_file_clear(MemoryFile *file)
{
  close(file->fd);
}
