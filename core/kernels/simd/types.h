/* The vectors of an instruction set, whose header defines LANES first. */
#pragma once

#include "core/kernels/scalar/scalar.h"

#include <math.h>
#include <string.h>

typedef float Floats __attribute__((vector_size(4 * LANES)));
typedef int32_t Ints __attribute__((vector_size(4 * LANES)));
/* Arithmetic on these wraps. */
typedef uint32_t Bits __attribute__((vector_size(4 * LANES)));
typedef int16_t Words __attribute__((vector_size(4 * LANES)));
typedef uint8_t Bytes __attribute__((vector_size(4 * LANES)));

/* For loops of a constant length over registers. Given a count, clang would unroll before it has
 * inlined the length, and leave the registers in memory. */
#if defined(QS_EMULATED)
#define UNROLLED
#elif defined(__clang__)
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* Pinning each sum in place stops compilers from reordering the additions and spilling. */
#if defined(QS_EMULATED)
#define PIN(sum) (void)(sum)
#elif defined(__aarch64__)
#define PIN(sum) __asm__ volatile("" : "+w"(sum))
#else
#define PIN(sum) __asm__ volatile("" : "+v"(sum))
#endif

QS_ALWAYS_INLINE Ints
load(const void *x)
{
  Ints v;
  memcpy(&v, x, sizeof v);
  return v;
}

QS_ALWAYS_INLINE void
store(void *y, Ints v)
{
  memcpy(y, &v, sizeof v);
}
