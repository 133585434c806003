/* Each of these builds on an earlier set, and replaces the kernels that it does better. Call one
 * only on a CPU that has its instructions. */
#pragma once

#include "core/kernels/kernels.h"

typedef void QsSetFunc(QsKernels *kernels);

/* On the scalar set. */
QsSetFunc qs_use_avx2, qs_use_neon;
/* On AVX2. */
QsSetFunc qs_use_avx_vnni, qs_use_avx512;
/* On AVX-512. */
QsSetFunc qs_use_avx512_vnni;
/* On NEON. */
QsSetFunc qs_use_neon_dot;
