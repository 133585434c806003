#include "core/kernels/avx2/avx2.h"

const QsKernels qs_kernels_avx2 = {
    .name = "avx2",
    .float_gemm =
        {
            .name = "gemm_6x16_avx2",
            .tile_rows = QS_AVX2_TILE_ROWS,
            .tile_columns = QS_AVX2_TILE_COLUMNS,
            .tile = qs_float_tile_avx2,
            .depthwise = qs_float_depthwise_avx2,
            .finish = qs_float_finish_avx2,
        },
    .integer_gemm =
        {
            .name = "qgemm_6x16_avx2",
            .tile_rows = QS_AVX2_TILE_ROWS,
            .tile_columns = QS_AVX2_TILE_COLUMNS,
            .tile = qs_integer_tile_avx2,
            .expand = qs_expand_avx2,
            .saturate = qs_saturate_avx2,
            .depthwise = qs_integer_depthwise_avx2,
            .finish = qs_integer_finish_avx2,
        },
    .widen = qs_widen_avx2,
    .unary = qs_unary_avx2,
    .binary = qs_binary_avx2,
    .select = qs_select_avx2,
    .sum = qs_sum_avx2,
    .softmax = qs_softmax_avx2,
    .normalize = qs_normalize_avx2,
    .range = qs_range_avx2,
    .compare = qs_compare_avx2,
    .quantize = qs_quantize_avx2,
    .dequantize = qs_dequantize_avx2,
    .from_half = qs_from_half_avx2,
    .to_half = qs_to_half_avx2,
    .integer_add = qs_integer_add_avx2,
    .integer_mul = qs_integer_mul_avx2,
    .max_pool = qs_max_pool_avx2,
    .sum_pool = qs_sum_pool_avx2,
    .transpose = qs_transpose_avx2,
};
