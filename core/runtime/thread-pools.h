/* Plans share their threads. Idle ones spin for a while, ready for the next step or sample, and so
 * those of a second pool would be in the way. */
#pragma once

#include "core/kernels/parallel.h"

/* Returns: (nullable) (transfer full): as qs_threads_new() */
QsThreads *qs_threads_acquire(size_t count);
/* @threads: (nullable) (transfer full) */
void qs_threads_release(QsThreads *threads);
