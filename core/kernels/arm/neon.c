#include "core/kernels/arm/neon.h"

#include "core/kernels/sets.h"
#include "core/kernels/simd/depthwise.h"
#include "core/kernels/simd/elementwise.h"
#include "core/kernels/simd/nbits.h"
#include "core/kernels/simd/pools.h"
#include "core/kernels/simd/products.h"
#include "core/kernels/simd/quantize.h"
#include "core/kernels/simd/rows.h"
#include "core/kernels/simd/tables.h"
#include "core/kernels/simd/transposes.h"
#include "core/kernels/simd/winograd.h"

QS_ALWAYS_INLINE Ints
add_quads(Ints sum, Ints x, Ints w)
{
  int8x16_t a = (int8x16_t)x, b = (int8x16_t)w;
  int32x4_t low = vpaddlq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)));
  return vaddq_s32(sum, vpaddq_s32(low, vpaddlq_s16(vmull_high_s8(a, b))));
}

static void
multiply_bytes(const QsBlockProduct *block)
{
  multiply_block((Tile){add_quads, BYTE_TILE_ROWS, 1}, block);
}

void
qs_use_neon(QsKernels *kernels)
{
  narrower = *kernels;
  kernels->name = "neon";
  use_products(kernels);
  use_winograd(kernels);
  use_depthwise(kernels);
  use_nbits(kernels);
  use_elementwise(kernels);
  use_rows(kernels);
  use_quantize(kernels);
  use_tables(kernels);
  use_pools(kernels);
  use_transposes(kernels);
  kernels->products.bytes = (QsMultiplier){multiply_bytes, BYTE_TILE_ROWS};
  kernels->products.bytes_are_signed = true;
}
