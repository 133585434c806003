/* Convolutions in three dimensions. The slices of the depth that a filter spans become channels of
 * one image, which a convolution in two dimensions reads with the same weights. */
#include "core/graph/geometry.h"
#include "core/runtime/loop.h"
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/layers/part.h"

/* The variant is the weights' slot. */
enum {
  IN_ZERO_POINT = 2, /* of an integer input */
  IN_RESIDUAL = 3    /* of a float one */
};

typedef struct {
  QsWindow window;
  QsOperand *images;
  const QsOperand *zero_point; /* (nullable) */
  QsOp *convolve;
} Volume;

static void
unfold_images(void *context, size_t begin, size_t end, size_t worker)
{
  static const float zero = 0;
  const QsOp *op = context;
  const Volume *volume = op->state;
  const QsWindow *window = &volume->window;
  const QsOperand *x = op->in[0];
  const void *padding = volume->zero_point ? volume->zero_point->data : &zero;
  gint64 depth = x->shape.dims[2], n_taps = window->kernel[0], size = (gint64)qs_operand_size(x);
  gint64 count = x->shape.dims[1] * x->shape.dims[3] * x->shape.dims[4];

  for (gint64 image = (gint64)begin; image < (gint64)end; image++)
    for (gint64 tap = 0; tap < n_taps; tap++) {
      gint64 slice = image % window->output[0] * window->stride[0] + tap * window->dilation[0] -
                     window->pad_begin[0];
      gboolean is_inside = slice >= 0 && slice < depth;
      gint64 first = (image / window->output[0] * depth + slice) * count;
      qs_copy_elements((gsize)size, is_inside ? (const char *)x->data + first * size : padding,
                       is_inside,
                       (char *)volume->images->data + (image * count * n_taps + tap) * size, n_taps,
                       (gsize)count);
    }
}

static void
run_volume(QsOp *op)
{
  const Volume *volume = op->state;

  qs_threads_run(op->threads, (gsize)volume->images->shape.dims[0], 1, unfold_images, op);
  qs_part_run(volume->convolve, op);
}

/* Merges the depth of *@operand into its @axis. */
static gboolean
flatten(QsOp *op, QsOperand **operand, int axis, gboolean channels_last)
{
  const gint64 *dims = (*operand)->shape.dims;

  if ((*operand)->shape.rank != 5 || (*operand)->count == 0)
    return qs_op_invalid(op);
  QsShape shape = QS_SHAPE(dims[0], dims[1], dims[3], dims[4]);
  shape.dims[axis] *= dims[2];
  return (*operand = qs_op_add_view(op, *operand, shape, channels_last)) != NULL;
}

static gboolean
bind_volume(QsOp *op)
{
  Volume *volume = qs_op_start(op, "conv", run_volume, sizeof *volume);
  const QsWindow *window = &volume->window;
  const QsOperand *x = op->in[0], *y = op->out[0];
  const gint64 *dims = x->shape.dims;
  gboolean is_float = x->dtype == QS_DTYPE_F32;

  if (x->count == 0 || y->shape.rank != 5 || y->shape.dims[0] != dims[0] ||
      !qs_node_get_window(op->node, &x->shape, &op->in[op->variant]->shape, &volume->window) ||
      y->shape.dims[2] != window->output[0])
    return qs_op_invalid(op);

  QsShape shape =
      QS_SHAPE(dims[0] * window->output[0], dims[1] * window->kernel[0], dims[3], dims[4]);
  QsOp *part = volume->convolve = qs_part_new_like(op, op->node->op);
  if (!is_float)
    volume->zero_point = op->in[IN_ZERO_POINT] = part->in[IN_ZERO_POINT];
  part->in[0] = volume->images =
      qs_op_add_view(op, qs_op_add_scratch(op, x->dtype, shape), shape, TRUE);
  if (!volume->images || !flatten(op, &part->in[op->variant], 1, FALSE) ||
      !flatten(op, &part->out[0], 0, TRUE) ||
      (is_float && part->in[IN_RESIDUAL] && !flatten(op, &part->in[IN_RESIDUAL], 0, TRUE)))
    return FALSE;

  /* An attribute of another kind counts as absent. */
  qs_part_set_int(part, "auto_pad", 0);
  qs_part_set_ints(part, "strides", window->stride + 1, 2);
  qs_part_set_ints(part, "dilations", window->dilation + 1, 2);
  qs_part_set_ints(part, "pads",
                   (gint64[]){window->pad_begin[1], window->pad_begin[2], window->pad_end[1],
                              window->pad_end[2]},
                   4);
  return qs_op_bind_main_part(op, part);
}

static gboolean
has_depth(const QsNode *node)
{
  const QsValue *x = qs_node_input(node, 0);

  return x && x->type.shape.rank == 5 && !qs_node_has_channels_last(node);
}

const QsOperator qs_conv_volume_operators[] = {
    {"Conv", bind_volume, "f^ f f? > f", QS_LAYOUT_IMAGE, 1, has_depth},
    {"FusedConv", bind_volume, "f^ f f? f?^ > f", QS_LAYOUT_IMAGE, 1, has_depth},
    {"ConvInteger", bind_volume, "q^ q q? q? > a", QS_LAYOUT_IMAGE, 1, has_depth},
    {"QLinearConv", bind_volume, "q^ f q? q f q? f? q? n? > r", QS_LAYOUT_IMAGE, 3, has_depth},
    {NULL},
};
