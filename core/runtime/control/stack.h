/* Cuts tensors into slices along an axis, and stacks slices: what Loop and Scan do at each turn.
 * Each function that fails has set the error of @op. */
#pragma once

#include "core/runtime/op.h"

/* @tensor: loaded. @axis is one of its axes. Returns: (nullable) (transfer full) */
QsTensor *qs_op_cut_slice(const QsOp *op, const QsTensor *tensor, int axis, gsize index);

/* Zeroed to begin with. */
typedef struct {
  QsType part; /* of each slice; for the caller to set if there is none */
  gsize part_size, length, capacity;
  guint8 *data;
} QsStack;

/* Returns: (transfer full): @count empty stacks */
GArray *qs_stack_list_new(guint count);
/* Pushes the tensors from @first on, one onto each of @stacks. */
gboolean qs_stack_list_push(const QsOp *op, GArray *stacks, const GPtrArray *tensors, guint first);

/* The slices along a new @axis of size @length, which zeros fill up; the last first if @reversed.
 * Returns: (nullable) (transfer full) */
QsTensor *qs_stack_join(const QsOp *op, const QsStack *stack, gint64 axis, gsize length,
                        gboolean reversed);
