#include "core/runtime/cores.h"
#include "tests/formats/scratch.h"

#include <sched.h>

static guint
count_quota(const char *groups)
{
  return qs_count_cpu_quota(groups, scratch_folder());
}

static void
test_version_2(void)
{
  scratch_write("a/cpu.max", "350000 100000\n", -1);
  scratch_write("a/b/cpu.max", "max 100000\n", -1);
  scratch_write("a/c/cpu.max", "20000 100000\n", -1);
  g_assert_cmpuint(count_quota("0::/\n"), ==, G_MAXUINT);
  g_assert_cmpuint(count_quota("0::/a/b\n"), ==, 3);
  g_assert_cmpuint(count_quota("0::/a/c\n"), ==, 1);
}

static void
test_version_1(void)
{
  scratch_write("cpu/cpu.cfs_quota_us", "-1\n", -1);
  scratch_write("cpu/cpu.cfs_period_us", "100000\n", -1);
  g_assert_cmpuint(count_quota("3:cpu,cpuacct:/\n"), ==, G_MAXUINT);

  /* A container has its own group as the root, and is told the host's name for it. */
  scratch_write("cpu/cpu.cfs_quota_us", "200000\n", -1);
  g_assert_cmpuint(count_quota("4:cpuset:/x\n3:cpu,cpuacct:/docker/1f\n"), ==, 2);
  g_assert_cmpuint(count_quota("4:cpuset:/\n"), ==, G_MAXUINT);
}

static void
test_affinity_and_jobs(void)
{
  cpu_set_t one;

  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  g_assert_cmpint(sched_setaffinity(0, sizeof one, &one), ==, 0);
  g_setenv("QS_JOBS", "many", TRUE);
  g_assert_cmpuint(qs_count_cores(), ==, 1);
  g_setenv("QS_JOBS", "3", TRUE);
  g_assert_cmpuint(qs_count_cores(), ==, 3);
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/cores/version-2", test_version_2);
  g_test_add_func("/cores/version-1", test_version_1);
  g_test_add_func("/cores/affinity-and-jobs", test_affinity_and_jobs);
  return g_test_run();
}
