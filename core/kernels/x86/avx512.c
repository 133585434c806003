/* Transposes wait for memory, and stay with AVX2. */
#include "core/kernels/x86/avx512.h"

#include "core/kernels/sets.h"
#include "core/kernels/simd/depthwise.h"
#include "core/kernels/simd/elementwise.h"
#include "core/kernels/simd/excess.h"
#include "core/kernels/simd/nbits.h"
#include "core/kernels/simd/pools.h"
#include "core/kernels/simd/products.h"
#include "core/kernels/simd/quantize.h"
#include "core/kernels/simd/rows.h"
#include "core/kernels/simd/tables.h"
#include "core/kernels/simd/winograd.h"

void
qs_use_avx512(QsKernels *kernels)
{
  narrower = *kernels;
  kernels->name = "avx512";
  use_products(kernels);
  kernels->products.max_float_depth = 1024;
  use_excess(kernels);
  use_winograd(kernels);
  use_depthwise(kernels);
  use_nbits(kernels);
  use_elementwise(kernels);
  use_rows(kernels);
  use_quantize(kernels);
  use_tables(kernels);
  use_pools(kernels);
}
