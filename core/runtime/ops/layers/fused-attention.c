/* The builtin target's FusedAttention. A worker takes one head at a time, reads it where it lies,
 * and keeps its scores in cache from the first product to the second. */
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/layers/product.h"

#include <math.h>

enum {
  QUERIES,
  KEYS,
  VALUES,
  MASK
};

/* The axes of the inputs and the output. */
enum {
  BATCH,
  POSITION,
  HEAD,
  ELEMENT
};

enum {
  MAX_QUERIES = 256 /* at a time */
};

typedef struct {
  QsGemm score, mix;
  gsize n_heads, n_queries, n_keys, head_size;
  gsize n_blocks;        /* of a head's queries */
  gsize mask_strides[4]; /* for the batch, the head, the query and the key */
  float fill;
  /* For each worker: the scores, and then room for the products. */
  QsOperand *scratch;
  gsize scores_size, worker_size;
} Attention;

static void
apply_mask(const QsOp *op, gsize first, float *scores)
{
  const Attention *a = op->state;
  const QsOperand *mask = op->in[MASK];
  gsize step = a->mask_strides[3];

  if (mask->dtype == QS_DTYPE_BOOL)
    op->kernels->select(sizeof(float), (const guint8 *)mask->data + first, &a->fill, scores,
                        (size_t[]){step, 0, 1}, scores, a->n_keys);
  else
    op->kernels->binary(QS_BINARY_ADD, scores, 1, (const float *)mask->data + first, step, scores,
                        a->n_keys);
}

/* Work items are numbered [batch][head][block]. */
static void
attend(void *context, size_t begin, size_t end, size_t worker)
{
  const QsOp *op = context;
  const Attention *a = op->state;
  char *scratch = (char *)a->scratch->data + worker * a->worker_size;
  float *scores = (float *)scratch;
  QsGemm score = a->score, mix = a->mix;

  score.epilogue.output = scores;
  mix.input = scores;
  for (gsize i = begin; i < end; i++) {
    gsize batch = i / a->n_blocks / a->n_heads, head = i / a->n_blocks % a->n_heads;
    gsize query = i % a->n_blocks * MAX_QUERIES, count = MIN(MAX_QUERIES, a->n_queries - query);
    gsize first_query = ((batch * a->n_queries + query) * a->n_heads + head) * a->head_size;
    gsize first_key = (batch * a->n_keys * a->n_heads + head) * a->head_size;

    score.rows.count = mix.rows.count = count;
    score.input = (const float *)op->in[QUERIES]->data + first_query;
    score.weights.data = (const float *)op->in[KEYS]->data + first_key;
    qs_gemm_run(&score, scratch + a->scores_size, NULL);
    for (gsize r = 0; r < count; r++) {
      float *row = scores + r * a->n_keys;
      if (op->in[MASK])
        apply_mask(op,
                   batch * a->mask_strides[0] + head * a->mask_strides[1] +
                       (query + r) * a->mask_strides[2],
                   row);
      op->kernels->softmax(row, row, a->n_keys, false);
    }
    mix.weights.data = (const float *)op->in[VALUES]->data + first_key;
    mix.epilogue.output = (float *)op->out[0]->data + first_query;
    qs_gemm_run(&mix, scratch + a->scores_size, NULL);
  }
}

static void
run_attention(QsOp *op)
{
  const Attention *a = op->state;

  qs_threads_run(op->threads, (gsize)op->out[0]->shape.dims[BATCH] * a->n_heads * a->n_blocks, 1,
                 attend, op);
}

static gboolean
bind_mask(Attention *a, const QsOp *op)
{
  const QsOperand *mask = op->in[MASK];
  const gsize dims[] = {(gsize)op->out[0]->shape.dims[BATCH], a->n_heads, a->n_queries, a->n_keys};
  gint64 strides[QS_MAX_RANK];

  if (!mask)
    return TRUE;
  if (mask->shape.rank > 4 || (mask->dtype != QS_DTYPE_BOOL && mask->dtype != QS_DTYPE_F32))
    return qs_op_invalid(op);
  qs_operand_strides(mask, strides);
  for (int i = 0, missing = 4 - mask->shape.rank; i < mask->shape.rank; i++) {
    if (mask->shape.dims[i] != 1 && (gsize)mask->shape.dims[i] != dims[i + missing])
      return qs_op_invalid(op);
    a->mask_strides[i + missing] = mask->shape.dims[i] == 1 ? 0 : (gsize)strides[i];
  }
  a->fill = qs_node_get_float(op->node, "fill", -INFINITY);
  return TRUE;
}

static void
describe_products(Attention *a, const QsOp *op)
{
  gsize stride = a->n_heads * a->head_size, n_rows = MIN(a->n_queries, MAX_QUERIES);

  a->score = qs_describe_float_product(op, n_rows, a->head_size, a->n_keys);
  a->score.rows.stride = a->score.weights.column_stride = stride;
  a->score.weights.depth_stride = 1;
  a->score.epilogue.alpha = qs_node_get_float(op->node, "scale", 1);
  a->mix = qs_describe_float_product(op, n_rows, a->n_keys, a->head_size);
  a->mix.weights.depth_stride = a->mix.epilogue.stride = stride;
  a->scores_size = qs_round_up(n_rows * a->n_keys * sizeof(float), 64);
  a->worker_size = a->scores_size +
                   MAX(qs_gemm_scratch_size(&a->score, NULL), qs_gemm_scratch_size(&a->mix, NULL));
}

static gboolean
bind_attention(QsOp *op)
{
  Attention *a = qs_op_start(op, "attention_", run_attention, sizeof *a);
  const QsShape *q = &op->in[QUERIES]->shape, *k = &op->in[KEYS]->shape;

  if (!qs_op_keeps_shape(op))
    return FALSE;
  if (q->rank != 4 || k->rank != 4 || !qs_shape_equal(k, &op->in[VALUES]->shape) ||
      q->dims[BATCH] != k->dims[BATCH] || q->dims[HEAD] != k->dims[HEAD] ||
      q->dims[ELEMENT] != k->dims[ELEMENT])
    return qs_op_invalid(op);
  a->n_heads = (gsize)q->dims[HEAD];
  a->n_queries = (gsize)q->dims[POSITION];
  a->n_keys = (gsize)k->dims[POSITION];
  a->head_size = (gsize)q->dims[ELEMENT];
  a->n_blocks = qs_divide_up(a->n_queries, MAX_QUERIES);
  describe_products(a, op);
  return bind_mask(a, op) &&
         (a->scratch = qs_op_add_scratch(
              op, QS_DTYPE_U8,
              QS_SHAPE((gint64)qs_threads_count(op->threads), (gint64)a->worker_size)));
}

const QsOperator qs_fused_attention_operators[] = {
    {"FusedAttention", bind_attention, "f f f a? > f", QS_LAYOUT_PLAIN},
    {NULL},
};
