/* GatherBlockQuantized: a Gather that dequantizes only what it picks. */
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/indices.h"

enum {
  IN_DATA,
  IN_INDICES,
  IN_SCALES,
  IN_ZERO_POINTS
};

typedef struct {
  QsDtype dtype;
  gsize bits;
  QsAxisView gathered, blocked; /* of the numbers, however they are packed */
  gsize block_size, n_blocks;
  gsize zero_point_length; /* along the blocked axis, with what pads it to whole bytes */
} Blocks;

static int
read_number(const Blocks *b, const guint8 *bytes, gsize index)
{
  int number = bytes[index * b->bits / 8] >> (index * b->bits % 8) & ((1 << b->bits) - 1);

  return b->dtype == QS_DTYPE_S4 ? (number ^ 8) - 8 : number;
}

static float
dequantize(const QsOp *op, gsize index)
{
  const Blocks *b = op->state;
  const float *scales = op->in[IN_SCALES]->data;
  gsize inner = index % b->blocked.inner, line = index / b->blocked.inner;
  gsize outer = line / b->blocked.length, block = line % b->blocked.length / b->block_size;
  int zero_point = b->dtype == QS_DTYPE_U8 ? 1 << (b->bits - 1) : 0;

  if (op->in[IN_ZERO_POINTS])
    zero_point = read_number(b, op->in[IN_ZERO_POINTS]->data,
                             (outer * b->zero_point_length + block) * b->blocked.inner + inner);
  return (float)(read_number(b, op->in[IN_DATA]->data, index) - zero_point) *
         scales[(outer * b->n_blocks + block) * b->blocked.inner + inner];
}

static void
run_gather_blocks(QsOp *op)
{
  const Blocks *b = op->state;
  const gint64 *indices = op->in[IN_INDICES]->data;
  float *y = op->out[0]->data;
  gsize position;

  for (gsize outer = 0; outer < b->gathered.outer; outer++)
    for (gsize i = 0; i < op->in[IN_INDICES]->count; i++) {
      if (!qs_resolve_index(op, indices[i], b->gathered.length, &position))
        return;
      gsize first = (outer * b->gathered.length + position) * b->gathered.inner;
      for (gsize k = 0; k < b->gathered.inner; k++)
        *y++ = dequantize(op, first + k);
    }
}

static QsAxisView
view_axis(const QsShape *shape, int axis)
{
  return (QsAxisView){(gsize)qs_shape_count_range(shape, 0, axis), (gsize)shape->dims[axis],
                      (gsize)qs_shape_count_range(shape, axis + 1, shape->rank)};
}

static gboolean
has_its_sizes(const Blocks *b, const QsOp *op)
{
  const QsOperand *zero_points = op->in[IN_ZERO_POINTS];
  gsize n_lines = b->blocked.outer * b->blocked.inner;
  gsize per_element = b->dtype == QS_DTYPE_U8 ? 8 / b->bits : 1;

  return op->in[IN_SCALES]->count == n_lines * b->n_blocks &&
         (!zero_points || (zero_points->dtype == b->dtype &&
                           zero_points->count * per_element == n_lines * b->zero_point_length)) &&
         qs_operand_has_count(op->out[0],
                              QS_SHAPE((gint64)b->gathered.outer, (gint64)op->in[IN_INDICES]->count,
                                       (gint64)b->gathered.inner));
}

static gboolean
bind_gather_blocks(QsOp *op)
{
  Blocks *b = qs_op_start(op, "gather_blocks", run_gather_blocks, sizeof *b);
  QsShape shape = op->in[IN_DATA]->shape;
  int gathered = qs_shape_axis(&shape, qs_node_get_int(op->node, "gather_axis", 0));
  int blocked = qs_shape_axis(&shape, qs_node_get_int(op->node, "quantize_axis", 1));
  gint64 bits = qs_node_get_int(op->node, "bits", 4);
  gint64 block_size = qs_node_get_int(op->node, "block_size", 128);

  b->dtype = op->in[IN_DATA]->dtype;
  gboolean is_packed = b->dtype == QS_DTYPE_U8;
  if (is_packed ? (bits != 2 && bits != 4 && bits != 8) || (bits < 8 && blocked != shape.rank - 1)
                : bits != 4 || (b->dtype != QS_DTYPE_U4 && b->dtype != QS_DTYPE_S4))
    return qs_op_unsupported(op, _("there is no kernel for its bit width or its block size"));
  if (gathered < 0 || blocked < 0 || block_size <= 0 || op->in[IN_DATA]->count == 0)
    return qs_op_invalid(op);

  gsize per_element = is_packed ? (gsize)(8 / bits) : 1;
  shape.dims[shape.rank - 1] *= (gint64)per_element;
  b->bits = (gsize)bits;
  b->gathered = view_axis(&shape, gathered);
  b->blocked = view_axis(&shape, blocked);
  b->block_size = (gsize)block_size;
  b->n_blocks = qs_divide_up(b->blocked.length, b->block_size);
  b->zero_point_length = qs_divide_up(b->n_blocks, per_element) * per_element;
  return has_its_sizes(b, op) || qs_op_invalid(op);
}

const QsOperator qs_gather_blocks_operators[] = {
    {"GatherBlockQuantized", bind_gather_blocks, "p i f p?= > f", QS_LAYOUT_PLAIN},
    {NULL},
};
