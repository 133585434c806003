#include "core/kernels/scalar/scalar.h"
#include "core/kernels/sets.h"

#include <assert.h>
#include <cpuinfo.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum {
  MAX_SETS = 5
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static QsKernels available[MAX_SETS];
static size_t n_available;
static const QsKernels *chosen;

/* @use: (nullable) */
static const QsKernels *
add_set(const QsKernels *base, QsSetFunc *use)
{
  assert(n_available < MAX_SETS);
  available[n_available] = *base;
  if (use)
    use(&available[n_available]);
  return &available[n_available++];
}

#ifdef __x86_64__
/* cpuinfo does not know it yet. */
static bool
has_avx_vnni(void)
{
  unsigned eax, ebx, ecx, edx;

  return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & bit_AVXVNNI);
}
#endif

static void
add_sets(void)
{
  add_set(&qs_kernels_scalar, NULL);
#if defined(__x86_64__)
  if (!cpuinfo_initialize() || !cpuinfo_has_x86_avx2() || !cpuinfo_has_x86_fma3() ||
      !cpuinfo_has_x86_f16c())
    return;
  const QsKernels *avx2 = add_set(&qs_kernels_scalar, qs_use_avx2);
  if (has_avx_vnni())
    add_set(avx2, qs_use_avx_vnni);
  if (!cpuinfo_has_x86_avx512f() || !cpuinfo_has_x86_avx512bw() || !cpuinfo_has_x86_avx512dq() ||
      !cpuinfo_has_x86_avx512vl())
    return;
  const QsKernels *avx512 = add_set(avx2, qs_use_avx512);
  if (cpuinfo_has_x86_avx512vnni())
    add_set(avx512, qs_use_avx512_vnni);
#elif defined(__aarch64__)
  const QsKernels *neon = add_set(&qs_kernels_scalar, qs_use_neon);
  if (cpuinfo_initialize() && cpuinfo_has_arm_neon_dot())
    add_set(neon, qs_use_neon_dot);
#endif
}

static void
detect(void)
{
  const char *wanted = getenv("QS_ISA");

  add_sets();
  for (size_t i = 0; i < n_available; i++)
    if (!wanted || !*wanted || strcmp(wanted, available[i].name) == 0)
      chosen = &available[i];
}

const QsKernels *
qs_kernels_available(size_t index)
{
  pthread_once(&once, detect);
  return index < n_available ? &available[index] : NULL;
}

const QsKernels *
qs_kernels_get(void)
{
  pthread_once(&once, detect);
  return chosen;
}
