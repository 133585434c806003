#include "core/runtime/cores.h"

#include <math.h>
#include <sched.h>

/* The steps of one sample are too small to keep more threads busy. */
#define MOST_CORES 16

/* Returns: the number at @index in the file; 0 if there is none, as for “max” */
static double
read_number(const char *folder, const char *name, guint index)
{
  g_autofree char *path = g_build_filename(folder, name, NULL);
  g_autofree char *text = NULL;

  if (!g_file_get_contents(path, &text, NULL, NULL))
    return 0;

  g_auto(GStrv) words = g_strsplit(text, " ", -1);
  return index < g_strv_length(words) ? g_ascii_strtod(words[index], NULL) : 0;
}

/* A group is also bound by the quotas of those above it. */
static double
find_least_quota(const char *root, const char *group, gboolean is_version_1)
{
  g_autofree char *folder = g_build_filename(root, is_version_1 ? "cpu" : ".", group, NULL);
  g_autofree char *parent = g_path_get_dirname(group);
  double quota = read_number(folder, is_version_1 ? "cpu.cfs_quota_us" : "cpu.max", 0);
  double period = is_version_1 ? read_number(folder, "cpu.cfs_period_us", 0)
                               : read_number(folder, "cpu.max", 1);

  return fmin(quota > 0 && period > 0 ? quota / period : INFINITY,
              g_str_equal(parent, group) ? INFINITY : find_least_quota(root, parent, is_version_1));
}

guint
qs_count_cpu_quota(const char *groups, const char *root)
{
  g_auto(GStrv) lines = g_strsplit(groups, "\n", -1);
  double least = G_MAXUINT;

  for (char **line = lines; *line; line++) {
    g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
    if (g_strv_length(fields) < 3)
      continue;

    g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
    if (!controllers[0] || g_strv_contains((const char *const *)controllers, "cpu"))
      least = fmin(least, find_least_quota(root, fields[2], controllers[0] != NULL));
  }
  return (guint)fmax(least, 1);
}

guint
qs_count_cores(void)
{
  const char *jobs = g_getenv("QS_JOBS");
  g_autofree char *groups = NULL;
  guint64 count = MOST_CORES;
  cpu_set_t allowed;

  if (jobs && g_ascii_string_to_unsigned(jobs, 10, 1, CPU_SETSIZE, &count, NULL))
    return (guint)count;
  count = MOST_CORES;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    count = MIN(count, (guint)CPU_COUNT(&allowed));
  if (g_file_get_contents("/proc/self/cgroup", &groups, NULL, NULL))
    count = MIN(count, qs_count_cpu_quota(groups, "/sys/fs/cgroup"));
  return (guint)count;
}
