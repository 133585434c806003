/* Work that is not timed, such as calibration, uses all the cores that we may. */
#pragma once

#include <glib.h>

/* QS_JOBS if that is set; else what the process's affinity and its control groups allow. */
guint qs_count_cores(void);

/* The whole CPUs that the quotas of a process come to, or G_MAXUINT without any.
 * @groups: what its /proc/self/cgroup says. @root: where control groups are mounted */
guint qs_count_cpu_quota(const char *groups, const char *root);
