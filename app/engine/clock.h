#pragma once

#include <stdint.h>

uint64_t now_ns(void);

/* Waits, but not for long, until no other thread of this process is running. A runtime's threads
 * spin for a while after a run, and would slow whatever is timed next. */
void wait_for_quiet(void);
