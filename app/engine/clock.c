#include "system.h"

#include "clock.h"

#include <dirent.h>
#include <stdbool.h>
#include <time.h>

#define MAX_QUIET_WAIT_NS 1000000000
#define PAUSE_US 500

uint64_t
now_ns(void)
{
  struct timespec now;

  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool
is_running(DIR *threads, const char *id)
{
  char path[300], status[128] = "";

  snprintf(path, sizeof path, "%s/stat", id);
  int fd = openat(dirfd(threads), path, O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return false;

  /* "12 (a name) R …" */
  const char *name_end = read(fd, status, sizeof status - 1) > 0 ? strrchr(status, ')') : NULL;
  close(fd);
  return name_end && strncmp(name_end, ") R", 3) == 0;
}

static int
count_running_threads(void)
{
  DIR *threads = opendir("/proc/self/task");
  int count = 0;

  if (!threads)
    return 0;
  for (const struct dirent *entry; (entry = readdir(threads));)
    count += entry->d_name[0] != '.' && is_running(threads, entry->d_name);
  closedir(threads);
  return count;
}

void
wait_for_quiet(void)
{
  uint64_t start = now_ns();

  while (count_running_threads() > 1 && now_ns() - start < MAX_QUIET_WAIT_NS)
    usleep(PAUSE_US);
}
