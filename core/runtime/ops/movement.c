/* Operators that copy elements along fixed strides, or choose between inputs. */
#include "core/graph/geometry.h"
#include "core/runtime/loop.h"
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/lookup.h"

enum {
  AS_IS,
  REQUANTIZED
};

static QsLoop *
start_copy(QsOp *op, const QsShape *shape)
{
  QsLoop *loop = qs_op_start_copy(op, "copy_");

  qs_loop_init(loop, shape, (QsOperand *[]){op->out[0], op->in[0], NULL});
  return loop;
}

static gboolean
bind_transpose(QsOp *op)
{
  const QsOperand *x = op->in[0];
  QsShape shape = x->shape;
  int permutation[QS_MAX_RANK];
  gint64 strides[QS_MAX_RANK];

  if (!qs_node_get_permutation(op->node, shape.rank, permutation))
    return qs_op_invalid(op);
  QsLoop *loop = start_copy(op, &op->out[0]->shape);
  qs_operand_strides(x, strides);
  for (int i = 0; i < shape.rank; i++) {
    shape.dims[i] = x->shape.dims[permutation[i]];
    loop->strides[1][i] = strides[permutation[i]];
  }
  return qs_shape_equal(&shape, &op->out[0]->shape) ? qs_copy_finish(loop, op) : qs_op_invalid(op);
}

static gboolean
bind_slice(QsOp *op)
{
  QsSlice slice;

  if (!qs_node_get_slice(op->node, &slice) || !qs_shape_equal(&slice.output, &op->out[0]->shape))
    return qs_op_invalid(op);

  QsLoop *loop = start_copy(op, &slice.output);
  for (int i = 0; i < loop->rank; i++) {
    loop->first[1] += slice.start[i] * loop->strides[1][i];
    loop->strides[1][i] *= loop->dims[i] > 1 ? slice.step[i] : 1;
  }
  return qs_copy_finish(loop, op);
}

static gboolean
bind_expand(QsOp *op)
{
  return qs_copy_init(qs_op_start_copy(op, "copy_"), op, op->out[0], op->in[0]);
}

enum {
  DEPTH_TO_SPACE,
  SPACE_TO_DEPTH
};

/* Walks [batch][channel][line][line in block][pixel][pixel in block]. */
static gboolean
bind_blocks(QsOp *op)
{
  guint deep = op->variant == DEPTH_TO_SPACE, wide = !deep;
  const QsShape *many = &(deep ? op->in[0] : op->out[0])->shape;
  const QsShape *few = &(deep ? op->out[0] : op->in[0])->shape;
  gint64 block = qs_node_get_int(op->node, "blocksize", 0), d[QS_MAX_RANK], w[QS_MAX_RANK];

  if (many->rank != 4 || few->rank != 4 || block < 1 || block > G_MAXINT16 ||
      op->in[0]->count != op->out[0]->count || many->dims[1] % (block * block) ||
      !qs_shape_equal(few, &QS_SHAPE(many->dims[0], many->dims[1] / (block * block),
                                     many->dims[2] * block, many->dims[3] * block)))
    return qs_op_invalid(op);

  QsLoop *loop = start_copy(
      op, &QS_SHAPE(few->dims[0], few->dims[1], many->dims[2], block, many->dims[3], block));
  memcpy(d, loop->strides[deep], sizeof d);
  memcpy(w, loop->strides[wide], sizeof w);
  gboolean channel_first = g_str_equal(qs_node_get_string(op->node, "mode", "DCR"), "CRD");
  gint64 channel = d[1] * (channel_first ? block * block : 1);
  gint64 pixel = d[1] * (channel_first ? 1 : few->dims[1]);
  gint64 deep_strides[] = {d[0], channel, d[2], pixel * block, d[3], pixel};
  gint64 wide_strides[] = {w[0], w[1], w[2] * block, w[2], w[3] * block, w[3]};
  memcpy(loop->strides[deep], deep_strides, sizeof deep_strides);
  memcpy(loop->strides[wide], wide_strides, sizeof wide_strides);
  return qs_copy_finish(loop, op);
}

/* Concat and Split: one copy for each part of the whole. */
typedef struct {
  guint count;
  QsLoop *copies;
  QsRequantizer *requantizers; /* (nullable) */
} Parts;

static void
run_parts(QsOp *op)
{
  const Parts *parts = op->state;

  for (guint i = 0; i < parts->count; i++) {
    if (parts->requantizers)
      qs_requantizer_run(&parts->requantizers[i], op);
    qs_copy_run(&parts->copies[i], op);
  }
}

static gboolean
bind_parts(QsOp *op, QsOperand *whole, QsOperand *const *pieces, guint count)
{
  Parts *parts = op->state;
  guint side = whole == op->in[0];
  int axis = qs_op_get_axis(op, whole, side ? 0 : 1);
  gint64 position = 0;

  if (axis < 0 || !(parts->copies = qs_op_alloc(op, count, sizeof(QsLoop))))
    return FALSE;
  for (parts->count = 0; parts->count < count; parts->count++) {
    QsOperand *piece = pieces[parts->count];
    QsLoop *loop = &parts->copies[parts->count];
    QsShape expected = whole->shape;
    expected.dims[axis] = piece->shape.dims[axis];
    if (!qs_shape_equal(&expected, &piece->shape))
      return qs_op_invalid(op);

    qs_loop_init(loop, &expected,
                 (QsOperand *[]){side ? piece : whole, side ? whole : piece, NULL});
    loop->first[side] = position * loop->strides[side][axis];
    position += expected.dims[axis];
    if (!qs_copy_finish(loop, op))
      return FALSE;
  }
  return position == whole->shape.dims[axis] || qs_op_invalid(op);
}

static gboolean
bind_concat(QsOp *op)
{
  qs_op_start(op, "copy_", run_parts, sizeof(Parts));
  return bind_parts(op, op->out[0], op->in, op->n_in);
}

static gboolean
bind_split(QsOp *op)
{
  qs_op_start(op, "copy_", run_parts, sizeof(Parts));
  return bind_parts(op, op->in[0], op->out, op->n_out);
}

static gboolean
bind_quantized_concat(QsOp *op)
{
  Parts *parts = qs_op_start(op, "lookup", run_parts, sizeof *parts);
  guint count = op->n_in / 3;
  g_autofree QsOperand **pieces = g_new0(QsOperand *, count + 1);

  if (!(parts->requantizers = qs_op_alloc(op, count, sizeof(QsRequantizer))))
    return FALSE;
  for (guint i = 0; i < count; i++) {
    if (!qs_requantizer_bind(&parts->requantizers[i], op, 2 + 3 * i, 0))
      return FALSE;
    pieces[i] = parts->requantizers[i].output;
  }
  return bind_parts(op, op->out[0], pieces, count);
}

typedef struct {
  QsLoop loop;
  QsRequantizer branches[2];
} Where;

static void
select_row(QsOp *op, const QsLoop *loop, const QsRow *row)
{
  size_t steps[] = {(gsize)row->step[1], (gsize)row->step[2], (gsize)row->step[3]};

  op->kernels->select(qs_operand_size(op->out[0]), (const guint8 *)row->data[1], row->data[2],
                      row->data[3], steps, row->data[0], row->count);
}

static void
run_where(QsOp *op)
{
  const Where *where = op->state;

  qs_requantizer_run(&where->branches[0], op);
  qs_requantizer_run(&where->branches[1], op);
  qs_loop_run(&where->loop, op, op->threads, select_row);
}

static gboolean
bind_where(QsOp *op)
{
  Where *where = qs_op_start(op, "select_", run_where, sizeof *where);
  QsOperand *operands[] = {op->out[0], op->in[0], op->in[1], op->in[2], NULL};

  for (guint i = 0; i < 2; i++) {
    if (op->variant == REQUANTIZED) {
      if (!qs_requantizer_bind(&where->branches[i], op, 1 + 3 * i, 7))
        return FALSE;
      operands[2 + i] = where->branches[i].output;
    }
    if (operands[2 + i]->dtype != op->out[0]->dtype)
      return qs_op_invalid(op);
  }
  return qs_loop_broadcast(&where->loop, op, operands);
}

const QsOperator qs_movement_operators[] = {
    {"Concat", bind_concat, "a=* > a=", QS_LAYOUT_SHARED},
    {"DepthToSpace", bind_blocks, "a > a=", QS_LAYOUT_SHARED, DEPTH_TO_SPACE},
    {"Expand", bind_expand, "a - > a=", QS_LAYOUT_SHARED},
    {"QLinearConcat", bind_quantized_concat, "- -? a?* > q", QS_LAYOUT_SHARED},
    {"QLinearWhere", bind_where, "b q - -? q - -? - -? > q", QS_LAYOUT_SHARED, REQUANTIZED},
    {"Slice", bind_slice, "a -?* > a=", QS_LAYOUT_SHARED},
    {"SpaceToDepth", bind_blocks, "a > a=", QS_LAYOUT_SHARED, SPACE_TO_DEPTH},
    {"Split", bind_split, "a -? > a=*", QS_LAYOUT_SHARED},
    {"Transpose", bind_transpose, "a > a=", QS_LAYOUT_STRIDED},
    {"Where", bind_where, "b a a > a", QS_LAYOUT_SHARED, AS_IS},
    {NULL},
};
