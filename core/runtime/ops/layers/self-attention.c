/* ONNX Runtime's Attention and QAttention, which project their own queries, keys and values. */
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/layers/heads.h"
#include "core/runtime/ops/layers/part.h"
#include "core/targets/saturation.h"

#include <math.h>

enum {
  FLOAT,
  QUANTIZED
};

typedef struct {
  QsAttention attention;
  QsOp *project;
  /* (nullable): for each batch an end; the same and then a start for each; or a number for each
   * key, or each query and key, which is 0 for a hidden one. */
  const QsOperand *mask;
  QsHeads bias;
  gboolean is_causal;
  float penalty; /* what a hidden key's score gains */
} SelfAttention;

static gboolean
is_hidden(const QsOperand *mask, const gint64 place[3], gint64 n_batches, gint64 key)
{
  const gint64 *numbers = mask->data, *dims = mask->shape.dims;

  if (mask->shape.rank == 1)
    return key >= numbers[place[0]] || (dims[0] > n_batches && key < numbers[n_batches + place[0]]);
  if (mask->shape.rank == 2)
    return numbers[place[0] * dims[1] + key] <= 0;
  return numbers[(place[0] * dims[1] + place[QS_HEADS_POSITION]) * dims[2] + key] <= 0;
}

static void
prepare_scores(const QsOp *op, const gint64 place[3], float *scores)
{
  const SelfAttention *a = op->state;
  const QsAttention *core = &a->attention;

  if (a->bias.operand)
    op->kernels->binary(QS_BINARY_ADD, scores, 1,
                        (const float *)a->bias.operand->data + qs_heads_locate(&a->bias, place), 1,
                        scores, (gsize)core->n_keys);
  for (gint64 key = 0; a->mask && key < core->n_keys; key++)
    if (is_hidden(a->mask, place, core->queries.dims[0], key))
      scores[key] += a->penalty;
  for (gint64 key = core->n_past + place[2] + 1; a->is_causal && key < core->n_keys; key++)
    scores[key] = -INFINITY;
}

static void
run_self_attention(QsOp *op)
{
  qs_part_run(((const SelfAttention *)op->state)->project, op);
  qs_attention_run(op);
}

/* Returns: (nullable): [batch][position][queries, keys and values] */
static QsOperand *
bind_projection(SelfAttention *a, QsOp *op)
{
  QsOperand **in = op->in;
  const gint64 *dims = in[0]->shape.dims;

  if (in[0]->shape.rank != 3 || in[1]->shape.rank != 2) {
    qs_op_invalid(op);
    return NULL;
  }
  QsOperand *y =
      qs_op_add_scratch(op, QS_DTYPE_F32, QS_SHAPE(dims[0], dims[1], in[1]->shape.dims[1]));
  if (!y)
    return NULL;
  a->project = op->variant == FLOAT
                   ? qs_part_new(op, "Gemm", QS_OPERANDS(in[0], in[1], in[2]), QS_OPERANDS(y))
                   : qs_part_new(op, "MatMulIntegerToFloat",
                                 QS_OPERANDS(in[0], in[1], in[3], in[4], in[6], in[7], in[2]),
                                 QS_OPERANDS(y));
  qs_part_set_int(a->project, QS_ATTR_SATURATES, qs_node_get_int(op->node, QS_ATTR_SATURATES, 0));
  in[1] = NULL;
  return qs_part_bind(a->project) ? y : NULL;
}

static gboolean
split_projection(QsAttention *core, const QsOp *op, QsOperand *projected)
{
  QsHeads *parts[] = {&core->queries, &core->fresh[0], &core->fresh[1]};
  const gint64 *dims = projected->shape.dims;
  gint64 n_heads = qs_node_get_int(op->node, "num_heads", 0), first = 0;
  gsize n_widths;
  const gint64 *widths = qs_node_get_ints(op->node, "qkv_hidden_sizes", &n_widths);

  for (guint i = 0; i < 3; i++) {
    gint64 width = n_widths == 3 ? widths[i] : dims[2] / 3;
    if (n_heads <= 0 || width <= 0 || width > dims[2] || width % n_heads || projected->count == 0)
      return FALSE;
    *parts[i] = (QsHeads){projected,
                          first,
                          {dims[0], n_heads, dims[1], width / n_heads},
                          {dims[1] * dims[2], width / n_heads, dims[2], 1}};
    first += width;
  }
  return first == dims[2] && qs_heads_describe(&core->output, op->out[0], n_heads);
}

/* A cache (nullable) has an axis for keys and values in front. */
static gboolean
split_cache(QsOperand *cache, QsHeads heads[2])
{
  gint64 strides[QS_MAX_RANK];

  if (!cache || cache->shape.rank != 5 || cache->shape.dims[0] != 2)
    return !cache;
  qs_operand_strides(cache, strides);
  for (guint i = 0; i < 2; i++) {
    heads[i] = (QsHeads){cache, i * strides[0]};
    memcpy(heads[i].dims, cache->shape.dims + 1, sizeof heads[i].dims);
    memcpy(heads[i].strides, strides + 1, sizeof heads[i].strides);
  }
  return TRUE;
}

static gboolean
mask_fits(const QsShape *mask, const QsAttention *core)
{
  const gint64 *dims = core->queries.dims;

  return qs_shape_equal(mask, &QS_SHAPE(dims[0])) || qs_shape_equal(mask, &QS_SHAPE(2 * dims[0])) ||
         qs_shape_equal(mask, &QS_SHAPE(dims[0], core->n_keys)) ||
         qs_shape_equal(mask, &QS_SHAPE(dims[0], dims[2], core->n_keys));
}

static gboolean
bind_self_attention(QsOp *op)
{
  SelfAttention *a = qs_op_start(op, "attention_", run_self_attention, sizeof *a);
  QsAttention *core = &a->attention;
  gboolean is_float = op->variant == FLOAT;

  if (qs_node_get_int(op->node, "do_rotary", 0) ||
      qs_node_get_int(op->node, "past_present_share_buffer", 0))
    return qs_op_unsupported(op, _("it has rotary embedding or a shared cache"));
  core->scale = qs_node_get_float(op->node, "scale", 0);
  core->mask = prepare_scores;
  a->mask = op->in[is_float ? 3 : 5];
  a->is_causal = qs_node_get_int(op->node, "unidirectional", 0) != 0;
  a->penalty = qs_node_get_float(op->node, "mask_filter_value", -10000);

  QsOperand *projected = bind_projection(a, op);
  if (!projected)
    return FALSE;
  if (!split_projection(core, op, projected) ||
      !split_cache(op->in[is_float ? 4 : 8], core->past) ||
      !split_cache(op->out[1], core->present) ||
      !qs_heads_broadcast(&a->bias, is_float ? op->in[5] : NULL, core->queries.dims))
    return qs_op_invalid(op);
  if (!qs_attention_bind(core, op))
    return FALSE;
  /* One number for all keys changes no softmax. */
  if (a->mask && a->mask->shape.rank == 2 && a->mask->shape.dims[1] == 1)
    a->mask = NULL;
  return ((!a->mask || mask_fits(&a->mask->shape, core)) &&
          (!a->bias.operand || a->bias.dims[3] == core->n_keys)) ||
         qs_op_invalid(op);
}

static gboolean
is_microsoft(const QsNode *node)
{
  return g_str_equal(node->domain, QS_DOMAIN_MICROSOFT);
}

const QsOperator qs_self_attention_operators[] = {
    {"Attention", bind_self_attention, "f f f? i? f? f? _? > f f?", QS_LAYOUT_PLAIN, FLOAT,
     is_microsoft},
    {"QAttention", bind_self_attention, "q q f f f i? q? q? f? > f f?", QS_LAYOUT_PLAIN, QUANTIZED},
    {NULL},
};
