#include "core/kernels/kernels.h"
#include "core/kernels/scalar/scalar.h"

#include <cpuinfo.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#ifdef QS_HAVE_AVX2
#include "core/kernels/avx2/avx2.h"
#endif

enum {
  MAX_SETS = 2
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static const QsKernels *available[MAX_SETS];
static size_t n_available;
static const QsKernels *chosen;

static void
detect(void)
{
  available[n_available++] = &qs_kernels_scalar;
#ifdef QS_HAVE_AVX2
  if (cpuinfo_initialize() && cpuinfo_has_x86_avx2() && cpuinfo_has_x86_fma3() &&
      cpuinfo_has_x86_f16c())
    available[n_available++] = &qs_kernels_avx2;
#endif

  const char *wanted = getenv("QS_ISA");
  for (size_t i = 0; i < n_available; i++)
    if (!wanted || !*wanted || strcmp(wanted, available[i]->name) == 0)
      chosen = available[i];
}

const QsKernels *
qs_kernels_available(size_t index)
{
  pthread_once(&once, detect);
  return index < n_available ? available[index] : NULL;
}

const QsKernels *
qs_kernels_get(void)
{
  pthread_once(&once, detect);
  return chosen;
}
