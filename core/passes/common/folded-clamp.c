#include "core/passes/common/folded-clamp.h"

#include <math.h>

/* A measured range is this close to a whole width only by rare chance. */
#define WIDTH_TOLERANCE 2e-4f
#define MAX_CLIP_WIDTH 64

static void
add_clip(const QsNode *owner, QsValue *input, QsValue *output, float low, float high)
{
  QsValue *inputs[4] = {input};

  for (guint i = 1; qs_node_opset(owner) >= 11 && i <= 2; i++)
    inputs[i] = qs_graph_add_constant(owner->graph, output->name, i == 1 ? "_min" : "_max",
                                      qs_tensor_new_scalar(input->type.dtype, i == 1 ? low : high));

  QsNode *clip = qs_add_op(owner, "Clip", inputs, output);
  if (!inputs[1]) {
    qs_node_set_attr(clip, qs_attr_new_float("min", low));
    qs_node_set_attr(clip, qs_attr_new_float("max", high));
  }
}

/* The zero point is rounded, which shifts both ends by up to half a step, but not the width. */
static gboolean
has_whole_bounds(float low, float high, float step)
{
  float width = high - low;

  return width > 0.5f && width < MAX_CLIP_WIDTH &&
         fabsf(width - rintf(width)) < WIDTH_TOLERANCE * width &&
         fabsf(low - rintf(low)) < 0.51f * step;
}

static gboolean
is_bounded_by_nature(const QsNode *node)
{
  static const char *const ops[] = {
      "Clip", "DequantizeLinear", "HardSigmoid", "Sigmoid", "Softmax", "Tanh", NULL};

  return g_strv_contains(ops, node->op);
}

void
qs_restore_folded_clamp(QsNode *q, gboolean non_negative)
{
  QsValue *input = qs_node_input(q, 0);
  const QsNode *owner = input->producer;
  float low, high;

  qs_get_real_range(q, &low, &high);
  gboolean is_clip = has_whole_bounds(low, high, (float)qs_scalar_of(qs_node_input(q, 1)));
  gboolean is_relu = low == 0 && high > 0 && !non_negative;
  if (!owner || is_bounded_by_nature(owner) || (!is_clip && !is_relu))
    return;

  QsValue *clamped = qs_add_twin(q->graph, input, "_clamped");
  clamped->origin = qs_node_output(q, 0)->origin;
  if (is_clip)
    add_clip(owner, input, clamped, rintf(low), rintf(high));
  else
    qs_add_op(owner, "Relu", (QsValue *[]){input, NULL}, clamped);
  qs_node_set_input(q, 0, clamped);
}
