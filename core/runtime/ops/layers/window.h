/* The window of a convolution or pool, always in two dimensions: a 1-D one has a height of 1. */
#pragma once

#include "core/runtime/op.h"

typedef struct {
  gsize input, output;
  gsize kernel, stride, dilation;
  gsize pad_begin, pad_end;
} QsWindowAxis;

typedef struct {
  QsWindowAxis y, x;
} QsWindow2d;

/* From the first input to the first output, whose shapes it checks but for their channels.
 * @weight: (nullable) */
gboolean qs_op_get_window(const QsOp *op, const QsShape *weight, QsWindow2d *window);
