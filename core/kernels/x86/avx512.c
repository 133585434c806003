/* Work that waits for memory, or has few channels, stays with AVX2. */
#include "core/kernels/x86/avx512.h"

#include "core/kernels/sets.h"
#include "core/kernels/simd/elementwise.h"
#include "core/kernels/simd/excess.h"
#include "core/kernels/simd/nbits.h"
#include "core/kernels/simd/products.h"
#include "core/kernels/simd/rows.h"
#include "core/kernels/simd/winograd.h"

void
qs_use_avx512(QsKernels *kernels)
{
  kernels->name = "avx512";
  use_products(kernels);
  use_excess(kernels);
  use_winograd(kernels);
  use_nbits(kernels);
  use_elementwise(kernels);
  use_rows(kernels);
}
