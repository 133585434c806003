#include "core/runtime/ops/layers/window.h"

#include "core/graph/geometry.h"

gboolean
qs_op_get_window(const QsOp *op, const QsShape *weight, QsWindow2d *window)
{
  const QsShape *x = &op->in[0]->shape, *y = &op->out[0]->shape;
  QsWindow source;

  if (x->rank > 4)
    return qs_op_unsupported(op, _("it has more than two spatial dimensions"));
  if (qs_node_get_int(op->node, "channels_last", 0))
    return qs_op_unsupported(op, _("there is no kernel for its channels_last form"));
  if (x->rank != y->rank || (weight && weight->rank != x->rank) || op->in[0]->count == 0 ||
      !qs_node_get_window(op->node, x, weight, &source) || x->dims[0] != y->dims[0])
    return qs_op_invalid(op);

  window->y = (QsWindowAxis){1, 1, 1, 1, 1};
  for (int i = 0; i < source.rank; i++) {
    if (source.output[i] != y->dims[i + 2])
      return qs_op_invalid(op);
    *(i == source.rank - 1 ? &window->x : &window->y) = (QsWindowAxis){
        (gsize)x->dims[i + 2],    (gsize)source.output[i],   (gsize)source.kernel[i],
        (gsize)source.stride[i],  (gsize)source.dilation[i], (gsize)source.pad_begin[i],
        (gsize)source.pad_end[i],
    };
  }
  return TRUE;
}
