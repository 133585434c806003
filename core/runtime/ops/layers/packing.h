/* Packed weights. They are kept with the tensor that they come from, so every plan that has the
 * same tensor shares them, and a new plan packs only what is new. */
#pragma once

#include "core/kernels/gemm.h"
#include "core/runtime/op.h"

/* Sets the packed weights of @gemm, which has its sizes and method; the method may change to a
 * smaller tile of Winograd's. They live as long as @weights.
 * @may_group: see qs_gemm_should_group() */
gboolean qs_op_pack_weights(QsOp *op, QsGemm *gemm, const QsTensor *weights, gboolean may_group);
