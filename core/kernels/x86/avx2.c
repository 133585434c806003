#include "core/kernels/x86/avx2.h"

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
#include "core/kernels/simd/transposes.h"
#include "core/kernels/simd/winograd.h"

void
qs_use_avx2(QsKernels *kernels)
{
  narrower = *kernels;
  kernels->name = "avx2";
  use_products(kernels);
  use_excess(kernels);
  use_winograd(kernels);
  use_depthwise(kernels);
  use_nbits(kernels);
  use_elementwise(kernels);
  use_rows(kernels);
  use_quantize(kernels);
  use_tables(kernels);
  use_pools(kernels);
  use_transposes(kernels);
}
