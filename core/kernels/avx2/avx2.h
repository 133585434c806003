/* The kernels for x86 with AVX2, FMA and F16C. */
#pragma once

#include "core/kernels/kernels.h"

#define QS_AVX2_TILE_ROWS 6
#define QS_AVX2_TILE_COLUMNS 16

extern const QsKernels qs_kernels_avx2;

QsTileFunc qs_float_tile_avx2, qs_integer_tile_avx2;
QsTileFunc qs_float_depthwise_avx2, qs_integer_depthwise_avx2;
QsFinishFunc qs_float_finish_avx2, qs_integer_finish_avx2;
QsExpandFunc qs_expand_avx2;
QsSaturateFunc qs_saturate_avx2;
QsWidenFunc qs_widen_avx2;
QsUnaryFunc qs_unary_avx2;
QsBinaryFunc qs_binary_avx2;
QsSelectFunc qs_select_avx2;
QsSumFunc qs_sum_avx2;
QsSoftmaxFunc qs_softmax_avx2;
QsNormalizeFunc qs_normalize_avx2;
QsRangeFunc qs_range_avx2;
QsCompareFunc qs_compare_avx2;
QsQuantizeFunc qs_quantize_avx2;
QsDequantizeFunc qs_dequantize_avx2;
QsFromHalfFunc qs_from_half_avx2;
QsToHalfFunc qs_to_half_avx2;
QsCombineFunc qs_integer_add_avx2, qs_integer_mul_avx2;
QsPoolFunc qs_max_pool_avx2, qs_sum_pool_avx2;
QsTransposeFunc qs_transpose_avx2;
