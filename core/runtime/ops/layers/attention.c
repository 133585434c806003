/* ONNX's Attention and RotaryEmbedding. */
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/indices.h"
#include "core/runtime/ops/layers/heads.h"

#include <math.h>

enum {
  IN_MASK = 3,
  IN_PAST,
  IN_LENGTHS = 6,
  OUT_SCORES = 3
};

/* The values of qk_matmul_output_mode. */
enum {
  RAW,
  MASKED,
  CAPPED,
  SOFTENED
};

typedef struct {
  QsAttention attention;
  QsHeads mask, shown;
  gboolean is_causal;
  float cap;
  gint64 shown_stage;
} Attention;

static void
show_scores(const Attention *a, int stage, const gint64 place[3], const float *scores)
{
  if (a->shown.operand && a->shown_stage == stage)
    memcpy((float *)a->shown.operand->data + qs_heads_locate(&a->shown, place), scores,
           (gsize)a->attention.n_keys * sizeof *scores);
}

static void
apply_mask(const QsOp *op, const gint64 place[3], float *scores)
{
  const Attention *a = op->state;
  const QsOperand *mask = a->mask.operand;
  gint64 n_keys = a->attention.n_keys;
  /* A mask that is too short hides the rest. */
  gint64 n_visible = mask && mask->shape.rank > 0 ? a->mask.dims[3] : n_keys;

  if (a->is_causal)
    n_visible = MIN(n_visible, a->attention.n_past + place[QS_HEADS_POSITION] + 1);
  if (op->in[IN_LENGTHS])
    n_visible = MIN(n_visible, MAX(((const gint64 *)op->in[IN_LENGTHS]->data)[place[0]], 0));
  for (gint64 i = n_visible; i < n_keys; i++)
    scores[i] = -INFINITY;
  if (!mask)
    return;

  gsize first = qs_heads_locate(&a->mask, place), step = (gsize)a->mask.strides[3];
  if (mask->dtype != QS_DTYPE_BOOL) {
    op->kernels->binary(QS_BINARY_ADD, scores, 1, (const float *)mask->data + first, step, scores,
                        (gsize)n_visible);
    return;
  }
  for (gsize i = 0; i < (gsize)n_visible; i++)
    if (!((const guint8 *)mask->data)[first + i * step])
      scores[i] = -INFINITY;
}

static void
prepare_scores(const QsOp *op, const gint64 place[3], float *scores)
{
  const Attention *a = op->state;

  show_scores(a, RAW, place, scores);
  apply_mask(op, place, scores);
  show_scores(a, MASKED, place, scores);
  /* What is hidden stays so, although its tanh is finite. */
  for (gint64 i = 0; a->cap > 0 && i < a->attention.n_keys; i++)
    if (scores[i] != -INFINITY)
      scores[i] = a->cap * tanhf(scores[i] / a->cap);
  show_scores(a, CAPPED, place, scores);
}

static void
run_attention(QsOp *op)
{
  const Attention *a = op->state;

  qs_attention_run(op);
  if (a->shown.operand && a->shown_stage == SOFTENED)
    memcpy(a->shown.operand->data, a->attention.scores->data,
           a->shown.operand->count * sizeof(float));
}

static gboolean
describe_operands(Attention *a, const QsOp *op)
{
  QsAttention *core = &a->attention;
  gint64 n_heads = qs_node_get_int(op->node, "q_num_heads", 0);
  gint64 n_key_heads = qs_node_get_int(op->node, "kv_num_heads", 0);

  for (guint i = 0; i < 2; i++)
    if (!qs_heads_describe(&core->fresh[i], op->in[1 + i], n_key_heads) ||
        !qs_heads_describe(&core->past[i], op->in[IN_PAST + i], 0) ||
        !qs_heads_describe(&core->present[i], op->out[1 + i], 0))
      return FALSE;
  return qs_heads_describe(&core->queries, op->in[0], n_heads) &&
         qs_heads_describe(&core->output, op->out[0], n_heads) &&
         qs_heads_describe(&a->shown, op->out[OUT_SCORES], 0) &&
         qs_heads_broadcast(&a->mask, op->in[IN_MASK], core->queries.dims);
}

static gboolean
bind_attention(QsOp *op)
{
  Attention *a = qs_op_start(op, "attention_", run_attention, sizeof *a);
  QsAttention *core = &a->attention;

  core->scale = qs_node_get_float(op->node, "scale", 0);
  core->mask = prepare_scores;
  a->is_causal = qs_node_get_int(op->node, "is_causal", 0) != 0;
  a->cap = qs_node_get_float(op->node, "softcap", 0);
  a->shown_stage = qs_node_get_int(op->node, "qk_matmul_output_mode", RAW);
  if (!describe_operands(a, op) || a->shown_stage < RAW || a->shown_stage > SOFTENED)
    return qs_op_invalid(op);
  if (!qs_attention_bind(core, op))
    return FALSE;
  return (a->mask.dims[3] <= core->n_keys &&
          (!op->in[IN_LENGTHS] || op->in[IN_LENGTHS]->count == (gsize)core->queries.dims[0]) &&
          (!a->shown.operand || qs_shape_equal(&a->shown.operand->shape, &core->scores->shape))) ||
         qs_op_invalid(op);
}

typedef struct {
  QsHeads heads;
  gsize n_pairs, n_angles; /* the columns and the rows of the tables */
  gboolean is_interleaved;
} Rotary;

static void
rotate(const QsOp *op, const gint64 place[3], gsize angle)
{
  const Rotary *rotary = op->state;
  gsize first = qs_heads_locate(&rotary->heads, place), n_pairs = rotary->n_pairs;
  gsize step = rotary->is_interleaved ? 2 : 1, partner = rotary->is_interleaved ? 1 : n_pairs;
  const float *x = (const float *)op->in[0]->data + first;
  const float *cosines = (const float *)op->in[1]->data + angle * n_pairs;
  const float *sines = (const float *)op->in[2]->data + angle * n_pairs;
  float *y = (float *)op->out[0]->data + first;

  for (gsize i = 0; i < n_pairs; i++) {
    float real = x[i * step], imaginary = x[i * step + partner];
    y[i * step] = cosines[i] * real - sines[i] * imaginary;
    y[i * step + partner] = sines[i] * real + cosines[i] * imaginary;
  }
  memcpy(y + 2 * n_pairs, x + 2 * n_pairs,
         ((gsize)rotary->heads.dims[3] - 2 * n_pairs) * sizeof *y);
}

static void
run_rotary(QsOp *op)
{
  const Rotary *rotary = op->state;
  const gint64 *dims = rotary->heads.dims;
  const QsOperand *positions = op->in[3];

  /* Positions and tables of one batch serve all. */
  for (gint64 token = 0; token < dims[0] * dims[2]; token++) {
    gsize angle = (gsize)token % rotary->n_angles;
    if (positions &&
        !qs_resolve_index(op, ((const gint64 *)positions->data)[(gsize)token % positions->count],
                          rotary->n_angles, &angle))
      return;
    for (gint64 head = 0; head < dims[1]; head++)
      rotate(op, (gint64[]){token / dims[2], head, token % dims[2]}, angle);
  }
}

static gboolean
bind_rotary(QsOp *op)
{
  Rotary *rotary = qs_op_start(op, "rotary", run_rotary, sizeof *rotary);
  const QsShape *table = &op->in[1]->shape;
  const gint64 *dims = rotary->heads.dims;
  gint64 n_rotated = qs_node_get_int(op->node, "rotary_embedding_dim", 0);

  if (!qs_heads_describe(&rotary->heads, op->in[0], qs_node_get_int(op->node, "num_heads", 0)) ||
      table->rank < 2 || op->in[1]->count == 0 || !qs_shape_equal(table, &op->in[2]->shape) ||
      n_rotated > dims[3] || 2 * table->dims[table->rank - 1] != (n_rotated ? n_rotated : dims[3]))
    return qs_op_invalid(op);
  rotary->n_pairs = (gsize)table->dims[table->rank - 1];
  rotary->n_angles = op->in[1]->count / rotary->n_pairs;
  rotary->is_interleaved = qs_node_get_int(op->node, "interleaved", 0) != 0;

  gint64 n_given = (gint64)(op->in[3] ? op->in[3]->count : rotary->n_angles);
  return qs_op_keeps_shape(op) &&
         (n_given == dims[2] || n_given == dims[0] * dims[2] || qs_op_invalid(op));
}

static gboolean
has_boolean_mask(const QsNode *node)
{
  const QsValue *mask = qs_node_input(node, IN_MASK);

  return !*node->domain && mask && mask->type.dtype == QS_DTYPE_BOOL;
}

const QsOperator qs_attention_operators[] = {
    {"Attention", bind_attention, "f f f x? f? f? i? > f f? f? f?", QS_LAYOUT_PLAIN},
    {"Attention", bind_attention, "f f f b f? f? i? > f f? f? f?", .applies = has_boolean_mask},
    {"RotaryEmbedding", bind_rotary, "f f f i? > f", QS_LAYOUT_PLAIN},
    {NULL},
};
