/* MatMulNBits. Its weights stay as small as they are in the file, in panels of columns. */
#include "core/runtime/ops/families.h"

#include <math.h>

enum {
  IN_WEIGHTS = 1,
  IN_SCALES,
  IN_ZERO_POINTS,
  IN_GROUPS,
  IN_BIAS
};

#define PADDING G_MAXSIZE
#define LEVEL_OF_INTEGERS 4

typedef struct {
  QsNbitsTile tile; /* of the first panel */
  gsize n_rows, n_columns, depth;
  /* The panels' depth, and for each place on it the input's, or PADDING. */
  gsize length;
  gsize *sources;
  gboolean rounds_input;
  QsOperand *tiles; /* the input, for the kernel */
} Nbits;

static gsize
count_tile_rows(gsize n_left)
{
  return n_left > QS_NBITS_FEW_ROWS ? QS_NBITS_ROWS : n_left > 1 ? QS_NBITS_FEW_ROWS : 1;
}

/* To 8 bits, with a scale for each block of each row, as ONNX Runtime does on x86. */
static void
round_tile(const Nbits *n, float *tile, gsize n_rows)
{
  gsize size = n->length / n->tile.n_blocks * n_rows;

  for (float *block = tile; block < tile + n->length * n_rows; block += size)
    for (gsize row = 0; row < n_rows; row++) {
      float peak = 0;
      for (gsize i = row; i < size; i += n_rows)
        peak = MAX(peak, fabsf(block[i]));

      float scale = peak / G_MAXINT8, inverse = G_MAXINT8 / peak;
      for (gsize i = row; isfinite(inverse) && i < size; i += n_rows)
        block[i] = rintf(block[i] * inverse) * scale;
    }
}

static void
arrange_tiles(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  const Nbits *n = op->state;

  for (gsize first = begin * QS_NBITS_ROWS; first < end * QS_NBITS_ROWS; first += QS_NBITS_ROWS) {
    gsize n_left = n->n_rows - first, n_rows = count_tile_rows(n_left);
    const float *x = (const float *)op->in[0]->data + first * n->depth;
    float *y = (float *)n->tiles->data + first * n->length;
    for (gsize k = 0; k < n->length; k++)
      for (gsize row = 0; row < n_rows; row++)
        *y++ = row < n_left && n->sources[k] != PADDING ? x[row * n->depth + n->sources[k]] : 0;
    if (n->rounds_input)
      round_tile(n, y - n->length * n_rows, n_rows);
  }
}

static void
multiply_panels(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  const Nbits *n = op->state;
  const float *bias = op->in[IN_BIAS] ? op->in[IN_BIAS]->data : NULL;
  float sums[QS_NBITS_ROWS * QS_NBITS_COLUMNS];
  QsNbitsTile tile = n->tile;

  for (gsize first = 0; first < n->n_rows; first += QS_NBITS_ROWS) {
    tile.x = (const float *)n->tiles->data + first * n->length;
    tile.n_rows = count_tile_rows(n->n_rows - first);
    for (gsize column = begin * QS_NBITS_COLUMNS; column < end * QS_NBITS_COLUMNS;
         column += QS_NBITS_COLUMNS) {
      tile.words = n->tile.words + column * tile.n_blocks * tile.block_words;
      tile.parameters = n->tile.parameters + column * tile.n_blocks * 2;
      op->kernels->multiply_nbits(&tile, sums);
      for (gsize row = 0; row < MIN(tile.n_rows, n->n_rows - first); row++)
        op->kernels->binary(QS_BINARY_ADD, sums + row * QS_NBITS_COLUMNS, 1,
                            bias ? bias + column : &(float){0}, bias != NULL,
                            (float *)op->out[0]->data + (first + row) * n->n_columns + column,
                            MIN(QS_NBITS_COLUMNS, n->n_columns - column));
    }
  }
}

static void
run_nbits(QsOp *op)
{
  const Nbits *n = op->state;

  qs_threads_run(op->threads, qs_divide_up(n->n_rows, QS_NBITS_ROWS),
                 qs_divide_up(QS_GRAIN, QS_NBITS_ROWS * n->length), arrange_tiles, op);
  qs_threads_run(op->threads, qs_divide_up(n->n_columns, QS_NBITS_COLUMNS),
                 qs_divide_up(QS_GRAIN, n->n_rows * n->length), multiply_panels, op);
}

/* Sorts the depth by block. With a list of groups, blocks are as long as the largest. */
static gboolean
bind_sources(Nbits *n, QsOp *op, gsize block_size)
{
  const QsOperand *listed = op->in[IN_GROUPS];
  g_autofree gint64 *groups = listed ? qs_op_read_constant(op, IN_GROUPS) : NULL;
  g_autofree gsize *sizes = g_new0(gsize, n->tile.n_blocks);
  gsize largest = 0, per_word = 32 / n->tile.bits;

  if (listed && !groups)
    return FALSE;
  for (gsize k = 0; k < n->depth; k++) {
    gsize block = groups ? (gsize)groups[k] : k / block_size;
    if (block >= n->tile.n_blocks)
      return qs_op_invalid(op);
    sizes[block]++;
    largest = MAX(largest, sizes[block]);
  }
  n->tile.block_words = qs_divide_up(largest, per_word);
  n->length = n->tile.n_blocks * n->tile.block_words * per_word;
  if (!(n->sources = qs_op_alloc(op, n->length, sizeof *n->sources)))
    return FALSE;

  memset(n->sources, 0xff, n->length * sizeof *n->sources);
  for (gsize k = n->depth; k-- > 0;) {
    gsize block = groups ? (gsize)groups[k] : k / block_size;
    n->sources[block * n->tile.block_words * per_word + --sizes[block]] = k;
  }
  return TRUE;
}

static guint32
read_bits(const guint8 *row, gsize index, gsize bits)
{
  return row[index * bits / 8] >> (index * bits % 8) & ((1u << bits) - 1);
}

static guint32
read_word(const Nbits *n, const guint8 *row, gsize index, gboolean is_in_order)
{
  gsize bits = n->tile.bits, per_word = 32 / bits;
  const gsize *sources = n->sources + index * per_word;
  guint32 word = 0;

  if (is_in_order && sources[per_word - 1] != PADDING) {
    memcpy(&word, row + sources[0] * bits / 8, sizeof word);
    return GUINT32_FROM_LE(word);
  }
  for (gsize k = 0; k < per_word && sources[k] != PADDING; k++)
    word |= read_bits(row, sources[k], bits) << (k * bits);
  return word;
}

/* The place of item @index of @column, in panels that have @count items for each column. */
static gsize
locate(gsize column, gsize index, gsize count)
{
  return (column / QS_NBITS_COLUMNS * count + index) * QS_NBITS_COLUMNS + column % QS_NBITS_COLUMNS;
}

static void *
add_panels(QsOp *op, gsize count)
{
  const Nbits *n = op->state;

  return qs_op_alloc(op, qs_divide_up(n->n_columns, QS_NBITS_COLUMNS) * QS_NBITS_COLUMNS,
                     4 * count);
}

static gboolean
pack_weights(Nbits *n, QsOp *op)
{
  gsize n_words = n->tile.n_blocks * n->tile.block_words;
  gsize row_bytes = op->in[IN_WEIGHTS]->count / n->n_columns;
  g_autofree guint8 *weights = qs_op_read_constant(op, IN_WEIGHTS);
  guint32 *words = weights ? add_panels(op, n_words) : NULL;

  for (gsize column = 0; words && column < n->n_columns; column++)
    for (gsize i = 0; i < n_words; i++)
      words[locate(column, i, n_words)] =
          read_word(n, weights + column * row_bytes, i, !op->in[IN_GROUPS]);
  n->tile.words = words;
  return words != NULL;
}

static float
read_zero_point(const Nbits *n, const QsOperand *operand, const guint8 *data, gsize column,
                gsize block)
{
  if (!operand)
    return (float)(1u << (n->tile.bits - 1));
  if (operand->dtype == QS_DTYPE_F32)
    return ((const float *)data)[column * n->tile.n_blocks + block];
  return (float)read_bits(data + column * (operand->count / n->n_columns), block, n->tile.bits);
}

static gboolean
pack_parameters(Nbits *n, QsOp *op)
{
  const QsOperand *given = op->in[IN_ZERO_POINTS];
  gsize n_blocks = n->tile.n_blocks;
  g_autofree float *scales = qs_op_read_constant(op, IN_SCALES);
  g_autofree guint8 *zero_points = scales && given ? qs_op_read_constant(op, IN_ZERO_POINTS) : NULL;
  float *parameters = scales && (!given || zero_points) ? add_panels(op, 2 * n_blocks) : NULL;

  for (gsize column = 0; parameters && column < n->n_columns; column++)
    for (gsize block = 0; block < n_blocks; block++) {
      float *place = parameters + locate(column, 2 * block, 2 * n_blocks);
      place[0] = scales[column * n_blocks + block];
      place[QS_NBITS_COLUMNS] = read_zero_point(n, given, zero_points, column, block);
    }
  n->tile.parameters = parameters;
  return parameters != NULL;
}

static gboolean
check_sizes(const Nbits *n, const QsOp *op, gint64 block_size)
{
  QsOperand *const *in = op->in;
  gint64 n_columns = (gint64)n->n_columns, n_blocks = (gint64)n->tile.n_blocks;
  gint64 bits = (gint64)n->tile.bits;
  gboolean is_packed = in[IN_ZERO_POINTS] && in[IN_ZERO_POINTS]->dtype != QS_DTYPE_F32;

  return (qs_operand_has_count(op->out[0], QS_SHAPE((gint64)n->n_rows, n_columns)) &&
          qs_operand_has_count(in[IN_WEIGHTS],
                               QS_SHAPE(n_columns, n_blocks, block_size / 8, bits)) &&
          qs_operand_has_count(in[IN_SCALES], QS_SHAPE(n_columns, n_blocks)) &&
          (!in[IN_ZERO_POINTS] ||
           qs_operand_has_count(
               in[IN_ZERO_POINTS],
               QS_SHAPE(n_columns, is_packed ? (n_blocks * bits + 7) / 8 : n_blocks))) &&
          (!in[IN_GROUPS] || in[IN_GROUPS]->count >= n->depth) &&
          (!in[IN_BIAS] || in[IN_BIAS]->count == n->n_columns)) ||
         qs_op_invalid(op);
}

static gboolean
bind_nbits(QsOp *op)
{
  Nbits *n = qs_op_start(op, "nbits_", run_nbits, sizeof *n);
  const QsShape *a = &op->in[0]->shape;
  gint64 bits = qs_node_get_int(op->node, "bits", 4), depth = qs_node_get_int(op->node, "K", 0);
  gint64 block_size = qs_node_get_int(op->node, "block_size", 0);

  if ((bits != 2 && bits != 4 && bits != 8) || block_size <= 0 || block_size % 8)
    return qs_op_unsupported(op, _("there is no kernel for its bit width or its block size"));
  if (op->in[0]->count == 0 || a->rank == 0 || a->dims[a->rank - 1] != depth)
    return qs_op_invalid(op);
  n->depth = (gsize)depth;
  n->n_rows = op->in[0]->count / n->depth;
  n->n_columns = (gsize)qs_node_get_int(op->node, "N", 0);
  n->tile.bits = (gsize)bits;
  n->tile.n_blocks = qs_divide_up(n->depth, (gsize)block_size);
  if (!check_sizes(n, op, block_size) || !bind_sources(n, op, (gsize)block_size) ||
      !pack_weights(n, op) || !pack_parameters(n, op))
    return FALSE;

  n->rounds_input = qs_node_get_int(op->node, "accuracy_level", 0) == LEVEL_OF_INTEGERS &&
                    bits >= 4 && !op->in[IN_GROUPS] &&
                    (!op->in[IN_ZERO_POINTS] || op->in[IN_ZERO_POINTS]->dtype != QS_DTYPE_F32);
  for (guint i = IN_WEIGHTS; i < IN_BIAS; i++)
    op->in[i] = NULL;
  n->tiles = qs_op_add_scratch(op, QS_DTYPE_F32,
                               QS_SHAPE((gint64)n->n_rows + QS_NBITS_ROWS, (gint64)n->length));
  return n->tiles != NULL;
}

const QsOperator qs_nbits_operators[] = {
    {"MatMulNBits", bind_nbits, "f q! f! r?! i?! f? > f", QS_LAYOUT_PLAIN},
    {NULL},
};
