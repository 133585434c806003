/* Convolutions, as products on a channels-last image that has its padding around it. Each tap of
 * the filter then lies at a fixed distance from the window's corner. */
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/product.h"
#include "core/runtime/ops/window.h"

typedef struct {
  QsProduct product;
  QsWindow2d window;
  gsize n_channels;
  gsize height, width; /* of the padded image */
  QsOperand *padded;   /* NULL when the input serves as it is */
} Conv;

static void
pad_lines(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  const Conv *conv = op->state;
  const QsWindowAxis *down = &conv->window.y, *across = &conv->window.x;
  gsize size = qs_operand_size(conv->padded), line_length = conv->width * conv->n_channels;
  gsize length = across->input * conv->n_channels, left = across->pad_begin * conv->n_channels;

  for (gsize line = begin; line < end; line++) {
    char *y = (char *)conv->padded->data + line * line_length * size;
    gsize row = line % conv->height;
    if (row < down->pad_begin || row - down->pad_begin >= down->input) {
      qs_product_clear(&conv->product, y, line_length);
      continue;
    }
    gsize first = (line / conv->height * down->input + row - down->pad_begin) * length;
    qs_product_clear(&conv->product, y, left);
    qs_product_load(&conv->product,
                    (const char *)op->in[0]->data + first * qs_operand_size(op->in[0]),
                    y + left * size, length);
    qs_product_clear(&conv->product, y + (left + length) * size, line_length - left - length);
  }
}

static void
run_conv(QsOp *op)
{
  Conv *conv = op->state;

  qs_product_prepare(&conv->product, op);
  /* Each thread pads about the lines that it will read. */
  if (conv->padded)
    qs_threads_run(qs_gemm_is_shared(&conv->product.gemm) ? op->threads : NULL,
                   (gsize)op->in[0]->shape.dims[0] * conv->height,
                   qs_divide_up(QS_GRAIN / 4, conv->width * conv->n_channels), pad_lines, op);
  qs_product_run(&conv->product, op,
                 (QsProductPlace){(conv->padded ? conv->padded : op->in[0])->data});
}

/* For a whole number of tiles of @side outputs. */
static gsize
padded_length(const QsWindowAxis *axis, gsize side)
{
  gsize n_outputs = qs_round_up(axis->output, side);
  gsize reach = (n_outputs - 1) * axis->stride + (axis->kernel - 1) * axis->dilation + 1;

  return MAX(reach, axis->pad_begin + axis->input);
}

static gboolean
bind_padding(Conv *conv, QsOp *op)
{
  gboolean widens = qs_product_widens(&conv->product);
  gsize side = qs_gemm_tile_side(&conv->product.gemm);

  conv->height = padded_length(&conv->window.y, side);
  conv->width = padded_length(&conv->window.x, side);
  if (!widens && conv->height == conv->window.y.input && conv->width == conv->window.x.input)
    return TRUE;

  gint64 count = qs_shape_count(&QS_SHAPE(op->in[0]->shape.dims[0], (gint64)conv->height,
                                          (gint64)conv->width, (gint64)conv->n_channels));
  conv->padded = qs_op_add_scratch(op, widens ? QS_DTYPE_S16 : op->in[0]->dtype,
                                   QS_SHAPE(count < 0 ? QS_DIM_UNKNOWN : count + 1));
  return conv->padded != NULL;
}

static gboolean
is_plain_3(const QsWindowAxis *axis)
{
  return axis->kernel == 3 && axis->stride == 1 && axis->dilation == 1;
}

static void
choose_method(Conv *conv, const QsOp *op)
{
  QsGemm *gemm = &conv->product.gemm;
  const QsWindowAxis *down = &conv->window.y, *across = &conv->window.x;
  gboolean is_dense = !gemm->is_depthwise && gemm->n_groups == 1;

  gemm->n_taps = down->kernel;
  /* Neighbouring pixels with all their channels are one run of memory. */
  if (is_dense && across->dilation == 1)
    gemm->depth *= across->kernel;
  else
    gemm->n_taps *= across->kernel;
  gemm->rows = (QsRows){(gsize)op->in[0]->shape.dims[0] * down->output * across->output,
                        .width = across->output, .height = down->output};
  qs_product_choose(&conv->product, op, TRUE, is_dense && is_plain_3(down) && is_plain_3(across));
}

static gboolean
bind_taps(Conv *conv, QsOp *op)
{
  QsGemm *gemm = &conv->product.gemm;
  const QsWindowAxis *down = &conv->window.y, *across = &conv->window.x;
  gsize line = conv->width * conv->n_channels, taps_per_line = gemm->n_taps / down->kernel;
  size_t *taps = qs_op_alloc(op, gemm->n_taps, sizeof *taps);

  if (!taps)
    return FALSE;
  for (gsize t = 0; t < gemm->n_taps; t++)
    taps[t] = t / taps_per_line * down->dilation * line +
              t % taps_per_line * across->dilation * conv->n_channels;
  gemm->taps = taps;
  gemm->rows.stride = across->stride * conv->n_channels;
  gemm->rows.line_stride = down->stride * line;
  gemm->rows.image_stride = conv->height * line;
  return TRUE;
}

static gboolean
bind_conv(QsOp *op)
{
  Conv *conv = qs_op_start(op, "conv", run_conv, sizeof *conv);
  QsProduct *product = &conv->product;
  QsGemm *gemm = &product->gemm;
  gint64 n_groups = qs_node_get_int(op->node, "group", 1);

  qs_product_init(product, op);
  const QsShape *w = &product->w->shape;
  if (!qs_op_get_window(op, w, &conv->window))
    return FALSE;
  gint64 n_channels = op->in[0]->shape.dims[1], n_filters = op->out[0]->shape.dims[1];
  if (n_groups < 1 || n_channels % n_groups || n_filters % n_groups || w->dims[0] != n_filters ||
      w->dims[1] != n_channels / n_groups)
    return qs_op_invalid(op);

  conv->n_channels = (gsize)n_channels;
  gemm->epilogue.alpha = 1;
  gemm->is_depthwise =
      !gemm->saturates && n_groups > 1 && n_groups == n_channels && n_groups == n_filters;
  gemm->n_groups = gemm->is_depthwise ? 1 : (gsize)n_groups;
  gemm->n_columns = (gsize)n_filters / gemm->n_groups;
  gemm->depth = conv->n_channels / gemm->n_groups;
  gemm->weights = (QsWeights){.depth_stride = 1,
                              .column_stride = qs_operand_count(product->w, 1, w->rank),
                              .n_pixels = qs_operand_count(product->w, 2, w->rank)};
  choose_method(conv, op);
  return bind_padding(conv, op) && bind_taps(conv, op) && qs_product_bind(product, op);
}

const QsOperator qs_conv_operators[] = {
    {"Conv", bind_conv, "f^ f f? > f", QS_LAYOUT_IMAGE, QS_PRODUCT_FLOAT},
    {"FusedConv", bind_conv, "f^ f f? f?^ > f", QS_LAYOUT_IMAGE, QS_PRODUCT_FLOAT},
    {"ConvInteger", bind_conv, "q^ q q? q? > a", QS_LAYOUT_IMAGE, QS_PRODUCT_INTEGER},
    {"QLinearConv", bind_conv, "q^ f q? q f q? f? q? n? > r", QS_LAYOUT_IMAGE, QS_PRODUCT_QLINEAR},
    {NULL},
};
