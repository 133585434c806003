/* The operator tables, one for each file here. Each ends with a row without a name. */
#pragma once

#include "core/runtime/op.h"

extern const QsOperator qs_attention_operators[];
extern const QsOperator qs_binary_operators[];
extern const QsOperator qs_cast_operators[];
extern const QsOperator qs_control_operators[];
extern const QsOperator qs_conv_operators[];
extern const QsOperator qs_conv_transpose_operators[];
extern const QsOperator qs_conv_volume_operators[];
extern const QsOperator qs_dynamic_operators[];
extern const QsOperator qs_einsum_operators[];
extern const QsOperator qs_fused_attention_operators[];
extern const QsOperator qs_fused_gemm_operators[];
extern const QsOperator qs_gather_operators[];
extern const QsOperator qs_lookup_operators[];
extern const QsOperator qs_lp_norm_operators[];
extern const QsOperator qs_matmul_operators[];
extern const QsOperator qs_movement_operators[];
extern const QsOperator qs_nbits_operators[];
extern const QsOperator qs_nhwc_operators[];
extern const QsOperator qs_normalize_operators[];
extern const QsOperator qs_pad_operators[];
extern const QsOperator qs_pool_general_operators[];
extern const QsOperator qs_pool_operators[];
extern const QsOperator qs_quantize_operators[];
extern const QsOperator qs_ranking_operators[];
extern const QsOperator qs_recurrent_operators[];
extern const QsOperator qs_reduce_operators[];
extern const QsOperator qs_resize_operators[];
extern const QsOperator qs_sampling_operators[];
extern const QsOperator qs_scatter_operators[];
extern const QsOperator qs_selection_operators[];
extern const QsOperator qs_self_attention_operators[];
extern const QsOperator qs_shape_operators[];
extern const QsOperator qs_softmax_operators[];
extern const QsOperator qs_unary_operators[];

/* All of them; NULL-terminated. */
extern const QsOperator *const qs_operator_families[];

/* The row of @name that has no condition. Returns: (nullable) */
const QsOperator *qs_operator_find_plain(const char *name);
