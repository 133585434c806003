#include "core/kernels/scalar/scalar.h"

const QsKernels qs_kernels_scalar = {
    .name = "scalar",
    .float_gemm =
        {
            .name = "gemm_2x16_scalar",
            .tile_rows = QS_SCALAR_TILE_ROWS,
            .tile_columns = QS_SCALAR_TILE_COLUMNS,
            .tile = qs_float_tile_scalar,
            .depthwise = qs_float_depthwise_scalar,
            .finish = qs_float_finish_scalar,
        },
    .integer_gemm =
        {
            .name = "qgemm_2x16_scalar",
            .tile_rows = QS_SCALAR_TILE_ROWS,
            .tile_columns = QS_SCALAR_TILE_COLUMNS,
            .tile = qs_integer_tile_scalar,
            .expand = qs_expand_scalar,
            .saturate = qs_saturate_scalar,
            .depthwise = qs_integer_depthwise_scalar,
            .finish = qs_integer_finish_scalar,
        },
    .widen = qs_widen_scalar,
    .unary = qs_unary_scalar,
    .binary = qs_binary_scalar,
    .select = qs_select_scalar,
    .sum = qs_sum_scalar,
    .softmax = qs_softmax_scalar,
    .normalize = qs_normalize_scalar,
    .range = qs_range_scalar,
    .compare = qs_compare_scalar,
    .quantize = qs_quantize_scalar,
    .dequantize = qs_dequantize_scalar,
    .from_half = qs_from_half_scalar,
    .to_half = qs_to_half_scalar,
    .integer_add = qs_integer_add_scalar,
    .integer_mul = qs_integer_mul_scalar,
    .max_pool = qs_max_pool_scalar,
    .sum_pool = qs_sum_pool_scalar,
    .transpose = qs_transpose_scalar,
};
