/* Float attention as exporters write it, with Q, K and V as [batch][position][head][element]:
 *
 *   Transpose(Softmax(mask(Transpose(Q) × Transpose(K))) × Transpose(V))
 *
 * Scalar factors may follow the first two Transposes and the first product. The mask, if there is
 * one, is an Add, or a Where that puts a constant in place of scores. */
#include "core/targets/builtin/builtin.h"

#include <math.h>

#define MAX_PARTS 16

typedef struct {
  QsNode *parts[MAX_PARTS];
  guint n_parts;
  float scale;
  QsValue *mask; /* (nullable) */
  float fill;
} Match;

/* The producer of @value, if it is @op and works for nothing else. Returns: (nullable) */
static QsNode *
peek(const Match *match, const QsValue *value, const char *op)
{
  return match->n_parts < MAX_PARTS ? qs_private_producer(value, op) : NULL;
}

static QsNode *
take(Match *match, const QsValue *value, const char *op)
{
  QsNode *node = peek(match, value, op);

  if (node)
    match->parts[match->n_parts++] = node;
  return node;
}

/* Returns: what @value is a multiple of */
static QsValue *
take_factor(Match *match, QsValue *value)
{
  gboolean divides = peek(match, value, "Div") != NULL;
  const QsNode *node = divides ? value->producer : peek(match, value, "Mul");

  for (guint slot = divides ? 1 : 0; node && slot < 2; slot++) {
    double number = qs_scalar_of(qs_node_input(node, slot));
    if (isnormal((float)number) && qs_node_input(node, 1 - slot)->type.shape.rank == 4) {
      take(match, value, node->op);
      match->scale *= (float)(divides ? 1 / number : number);
      return qs_node_input(node, 1 - slot);
    }
  }
  return value;
}

/* Turns @axes of the output of @transpose into those of its input. */
static gboolean
trace_axes(const QsNode *transpose, int axes[4])
{
  int permutation[QS_MAX_RANK];

  if (qs_node_input(transpose, 0)->type.shape.rank != 4 ||
      !qs_node_get_permutation(transpose, 4, permutation))
    return FALSE;
  for (int i = 0; i < 4; i++)
    axes[i] = permutation[axes[i]];
  return TRUE;
}

static const int heads_first[] = {0, 2, 1, 3}, positions_last[] = {0, 2, 3, 1};

/* Returns: (nullable): what @value is the permutation @wanted of */
static QsValue *
take_transposes(Match *match, QsValue *value, const int wanted[4])
{
  int axes[] = {0, 1, 2, 3};
  const QsNode *transpose;

  while ((transpose = take(match, value, "Transpose")) && trace_axes(transpose, axes)) {
    value = qs_node_input(transpose, 0);
    if (memcmp(axes, wanted, sizeof axes) == 0)
      return value;
  }
  return NULL;
}

static gboolean
is_scores(const Match *match, QsValue *value)
{
  Match trial = *match;

  return peek(&trial, take_factor(&trial, value), "MatMul") != NULL;
}

/* Returns: the scores without their mask */
static QsValue *
take_mask(Match *match, QsValue *value)
{
  const QsNode *node;

  if ((node = take(match, value, "Add"))) {
    guint slot = is_scores(match, qs_node_input(node, 0)) ? 0 : 1;
    match->mask = qs_node_input(node, 1 - slot);
    return qs_node_input(node, slot);
  }
  node = peek(match, value, "Where");
  if (!node || isnan(match->fill = (float)qs_scalar_of(qs_node_input(node, 1))))
    return value;
  take(match, value, "Where");
  match->mask = qs_node_input(node, 0);
  return qs_node_input(node, 2);
}

/* Nothing but the mask may be broadcast. */
static gboolean
have_same_heads(QsValue *const inputs[3])
{
  for (guint i = 1; i < 3; i++)
    for (int axis = 0; axis < 4; axis++)
      if (!qs_dims_match(inputs[axis == 1 ? 1 : 0]->type.shape.dims[axis],
                         inputs[i]->type.shape.dims[axis]))
        return FALSE;
  return TRUE;
}

static gboolean
fits_scores(const QsValue *mask, const QsShape *scores)
{
  const QsShape *shape = &mask->type.shape;

  for (int i = 0, missing = 4 - shape->rank; missing >= 0 && i < shape->rank; i++)
    if (shape->dims[i] != 1 && !qs_dims_match(shape->dims[i], scores->dims[i + missing]))
      return FALSE;
  return shape->rank >= 0 && shape->rank <= 4;
}

static gboolean
fuse_attention(QsPassContext *context, QsNode *last)
{
  Match match = {.scale = 1};
  int axes[] = {0, 1, 2, 3};

  if (!qs_node_is(last, "Transpose") || qs_node_output(last, 0)->type.dtype != QS_DTYPE_F32 ||
      !trace_axes(last, axes) || memcmp(axes, heads_first, sizeof axes) != 0)
    return FALSE;
  const QsNode *mix = take(&match, qs_node_input(last, 0), "MatMul");
  const QsNode *softmax = mix ? take(&match, qs_node_input(mix, 0), "Softmax") : NULL;
  if (!softmax || (qs_node_get_int(softmax, "axis", qs_node_opset(softmax) < 13 ? 1 : -1) & 3) != 3)
    return FALSE;
  QsNode *score =
      take(&match, take_factor(&match, take_mask(&match, qs_node_input(softmax, 0))), "MatMul");
  if (!score)
    return FALSE;

  QsValue *inputs[4];
  inputs[0] = take_transposes(&match, take_factor(&match, qs_node_input(score, 0)), heads_first);
  inputs[1] = take_transposes(&match, take_factor(&match, qs_node_input(score, 1)), positions_last);
  inputs[2] = take_transposes(&match, qs_node_input(mix, 1), heads_first);
  if (!inputs[0] || !inputs[1] || !inputs[2] || !have_same_heads(inputs) ||
      qs_node_input(softmax, 0)->type.shape.rank != 4 ||
      (match.mask && !fits_scores(match.mask, &qs_node_output(score, 0)->type.shape)))
    return FALSE;
  inputs[3] = match.mask && qs_node_is(match.mask->producer, "Expand")
                  ? qs_node_input(match.mask->producer, 0)
                  : match.mask;

  QsNode *fused =
      qs_graph_add_node(context->graph, QS_DOMAIN_BUILTIN, "FusedAttention", score->name);
  qs_node_set_inputs(fused, inputs, match.mask ? 4 : 3);
  qs_node_set_attr(fused, qs_attr_new_float("scale", match.scale));
  if (match.mask && match.mask->type.dtype == QS_DTYPE_BOOL)
    qs_node_set_attr(fused, qs_attr_new_float("fill", match.fill));
  qs_node_add_origins(fused, score);
  for (guint i = 0; i < match.n_parts; i++)
    qs_node_add_origins(fused, match.parts[i]);
  qs_absorb(fused, last);
  return TRUE;
}

const QsPass qs_builtin_attention = {"attention", fuse_attention};
