/* The float32 numbers of weights that integer operators hold, worked out when they are first
 * needed. Each returns: (nullable) (transfer full): NULL where the parts are not constants that fit
 * one another. @step: (out): the largest scale */
#pragma once

#include "core/graph/graph.h"

/* (@integers - @zero_point) * @scale, where both have one number, or one for each index of @axis.
 * @zero_point: (nullable) */
QsTensor *qs_dup_scaled_weights(const QsValue *integers, const QsValue *scale,
                                const QsValue *zero_point, int axis, float *step);

/* The K × N matrix of a MatMulNBits. */
QsTensor *qs_dup_nbits_weights(const QsNode *node, float *step);
