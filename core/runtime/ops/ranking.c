/* Operators that find the largest or smallest elements along an axis. */
#include "core/runtime/ops/ranking.h"

#include "core/runtime/ops/families.h"

#include <math.h>

#define SIGN_BIT (G_GUINT64_CONSTANT(1) << 63)

guint64
qs_rank_key(double number)
{
  guint64 bits;

  number += 0.0; /* turns -0 into 0 */
  memcpy(&bits, &number, sizeof bits);
  return isnan(number) ? G_MAXUINT64 : bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static gboolean
is_better(QsRanked a, QsRanked b)
{
  return a.key > b.key || (a.key == b.key && a.index < b.index);
}

/* Puts @item into the gap at @place of a heap whose root is its worst item. */
static void
sift_down(QsRanked *heap, gsize count, gsize place, QsRanked item)
{
  for (gsize child; (child = 2 * place + 1) < count; place = child) {
    child += child + 1 < count && is_better(heap[child], heap[child + 1]);
    if (!is_better(item, heap[child]))
      break;
    heap[place] = heap[child];
  }
  heap[place] = item;
}

void
qs_rank_best(QsRanked *items, gsize count, gsize k)
{
  for (gsize i = k / 2; i-- > 0;)
    sift_down(items, k, i, items[i]);
  for (gsize i = k; i < count && k > 0; i++)
    if (is_better(items[i], items[0]))
      sift_down(items, k, 0, items[i]);
  for (; k > 1; k--) {
    QsRanked last = items[k - 1];
    items[k - 1] = items[0];
    sift_down(items, k - 1, 0, last);
  }
}

enum {
  LARGEST,
  SMALLEST
};

typedef struct {
  QsAxisView axis;
  gboolean is_unsigned, seeks_smallest, prefers_last;
  gsize k;
  QsOperand *items; /* a QsRanked for each place on the axis */
} Ranking;

/* The higher, the better. NaN wins either way. */
static guint64
key_at(const QsOp *op, gsize at)
{
  const Ranking *ranking = op->state;
  const QsOperand *x = op->in[0];
  guint64 flip = ranking->seeks_smallest ? G_MAXUINT64 : 0;

  if (x->dtype == QS_DTYPE_S64)
    return ((const guint64 *)x->data)[at] ^ (ranking->is_unsigned ? 0 : SIGN_BIT) ^ flip;
  guint64 key = qs_rank_key(x->dtype == QS_DTYPE_F32 ? ((const float *)x->data)[at]
                                                     : ((const double *)x->data)[at]);
  return key == G_MAXUINT64 ? key : key ^ flip;
}

static gsize
find_best(const QsOp *op, gsize row)
{
  const Ranking *ranking = op->state;
  gsize first = qs_axis_row_start(&ranking->axis, row);
  QsRanked best = {key_at(op, first), 0};

  for (gsize i = 1; i < ranking->axis.length; i++) {
    guint64 key = key_at(op, first + i * ranking->axis.inner);
    if (key > best.key || (key == best.key && ranking->prefers_last))
      best = (QsRanked){key, i};
  }
  return best.index;
}

/* Returns: (nullable) */
static Ranking *
start_ranking(QsOp *op, const char *kernel, void (*run)(QsOp *op), gint64 default_axis)
{
  Ranking *ranking = qs_op_start(op, kernel, run, sizeof *ranking);
  int axis = qs_op_get_axis(op, op->in[0], default_axis);

  if (axis < 0)
    return NULL;
  ranking->axis = qs_operand_view_axis(op->in[0], axis);
  ranking->is_unsigned = qs_op_is_uint64(op, 0);
  return ranking;
}

static void
run_arg_reduce(QsOp *op)
{
  for (gsize row = 0; row < op->out[0]->count; row++)
    ((gint64 *)op->out[0]->data)[row] = (gint64)find_best(op, row);
}

static gboolean
bind_arg_reduce(QsOp *op)
{
  Ranking *ranking = start_ranking(op, "arg_reduce", run_arg_reduce, 0);

  if (!ranking)
    return FALSE;
  ranking->seeks_smallest = op->variant == SMALLEST;
  ranking->prefers_last = qs_node_get_int(op->node, "select_last_index", 0) != 0;
  return (ranking->axis.length > 0 &&
          ranking->axis.outer * ranking->axis.inner == op->out[0]->count) ||
         qs_op_invalid(op);
}

static void
run_hardmax(QsOp *op)
{
  const QsAxisView *axis = &((const Ranking *)op->state)->axis;
  const QsOperand *y = op->out[0];

  memset(y->data, 0, y->count * qs_operand_size(y));
  for (gsize row = 0; row < axis->outer * axis->inner; row++)
    qs_element_set(y->dtype, y->data,
                   qs_axis_row_start(axis, row) + find_best(op, row) * axis->inner, 1);
}

static gboolean
bind_hardmax(QsOp *op)
{
  gboolean flattens = qs_node_opset(op->node) < 13;
  Ranking *ranking = start_ranking(op, "hardmax", run_hardmax, flattens ? 1 : -1);

  if (ranking && flattens)
    ranking->axis =
        (QsAxisView){ranking->axis.outer, ranking->axis.length * ranking->axis.inner, 1};
  return ranking && qs_op_keeps_shape(op);
}

static void
run_top_k(QsOp *op)
{
  const Ranking *ranking = op->state;
  const QsAxisView *axis = &ranking->axis;
  QsAxisView result = {axis->outer, ranking->k, axis->inner};
  QsRanked *items = ranking->items->data;
  gsize size = qs_operand_size(op->in[0]);

  for (gsize row = 0; row < axis->outer * axis->inner; row++) {
    gsize from = qs_axis_row_start(axis, row), to = qs_axis_row_start(&result, row);
    for (gsize i = 0; i < axis->length; i++)
      items[i] = (QsRanked){key_at(op, from + i * axis->inner), i};
    qs_rank_best(items, axis->length, ranking->k);
    for (gsize i = 0; i < ranking->k; i++, to += axis->inner) {
      memcpy((char *)op->out[0]->data + to * size,
             (const char *)op->in[0]->data + (from + items[i].index * axis->inner) * size, size);
      if (op->out[1])
        ((gint64 *)op->out[1]->data)[to] = (gint64)items[i].index;
    }
  }
}

static gboolean
bind_top_k(QsOp *op)
{
  Ranking *ranking = start_ranking(op, "top_k", run_top_k, -1);

  if (!ranking)
    return FALSE;
  gsize n_rows = ranking->axis.outer * ranking->axis.inner, count = op->out[0]->count;
  if (op->in[0]->count < count || n_rows == 0 || count % n_rows ||
      (op->out[1] && op->out[1]->count != count))
    return qs_op_invalid(op);
  ranking->k = count / n_rows;
  ranking->seeks_smallest = !qs_node_get_int(op->node, "largest", 1);
  ranking->items = qs_op_add_scratch(
      op, QS_DTYPE_U8, QS_SHAPE((gint64)ranking->axis.length, (gint64)sizeof(QsRanked)));
  return ranking->items != NULL;
}

const QsOperator qs_ranking_operators[] = {
    {"ArgMax", bind_arg_reduce, "w > i", QS_LAYOUT_PLAIN, LARGEST},
    {"ArgMin", bind_arg_reduce, "w > i", QS_LAYOUT_PLAIN, SMALLEST},
    {"Hardmax", bind_hardmax, "d > d=", QS_LAYOUT_PLAIN},
    {"TopK", bind_top_k, "w -? > w= i?", QS_LAYOUT_PLAIN},
    {NULL},
};
