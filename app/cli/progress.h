/* The job of a command: its progress line on a terminal, and cancelling by signal. */
#pragma once

#include "core/graph/job.h"

/* Call it before any thread is started. Returns: (transfer none) */
const QsJob *qs_progress_start(void);
/* If a signal has cancelled the job, ends the process by it, so that a calling script stops too. */
void qs_progress_exit_if_cancelled(void);
