/* ONNX Runtime's operators whose tensors have their channels last. That is how the kernels hold
 * images anyway, so only the shapes change. */
#include "core/graph/geometry.h"
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/layers/part.h"

static gboolean
bind_nhwc(QsOp *op)
{
  QsOp *part = qs_part_new_like(op, qs_node_is(op->node, "NhwcMaxPool") ? "MaxPool" : op->node->op);

  qs_part_set_int(part, "channels_last", 0);
  return (part->in[0] =
              qs_op_add_view(op, op->in[0], qs_shape_move_axis(&op->in[0]->shape, -1, 1), TRUE)) &&
         (part->out[0] = qs_op_add_view(op, op->out[0],
                                        qs_shape_move_axis(&op->out[0]->shape, -1, 1), TRUE)) &&
         qs_op_delegate(op, part);
}

const QsOperator qs_nhwc_operators[] = {
    {"NhwcMaxPool", bind_nhwc, "q > q=", QS_LAYOUT_PLAIN},
    {"QLinearAveragePool", bind_nhwc, "q - -? - -? > q", .applies = qs_node_has_channels_last},
    {"QLinearConv", bind_nhwc, "q f q? q f q? f q? i? > q", .applies = qs_node_has_channels_last},
    {"QLinearGlobalAveragePool", bind_nhwc, "q - -? - -? > q",
     .applies = qs_node_has_channels_last},
    {NULL},
};
