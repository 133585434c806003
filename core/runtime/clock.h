#pragma once

#include <time.h>

/* A monotonic clock, finer than GLib's. */
static inline double
qs_now_ms(void)
{
  struct timespec now;

  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}
