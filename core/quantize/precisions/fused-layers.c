#include "core/quantize/precisions/fused-layers.h"

#include "core/passes/common/constants.h"
#include "core/quantize/numerics/rounding.h"

#include <glib/gi18n-lib.h>

enum {
  LSTM_W = 1,
  LSTM_R,
  LSTM_W_SCALE = 8,
  LSTM_R_SCALE = 10,
};

enum {
  ATTENTION_WEIGHTS = 1,
  ATTENTION_BIAS,
  ATTENTION_MASK,
  ATTENTION_PAST,
  ATTENTION_SCORE_BIAS,
  ATTENTION_PAST_LENGTH,
};

enum {
  INTEGERS,
  SCALES,
  ZERO_POINTS,
  N_PARTS
};

static gboolean
has_matrices(const QsNode *node, guint slot, int rank)
{
  const QsTensor *weights = qs_value_data(qs_node_input(node, slot));

  return weights && weights->shape.rank == rank && weights->count > 0;
}

const char *
qs_find_fused_layer_obstacle(const QsNode *node)
{
  if (qs_node_is(node, "LSTM"))
    return has_matrices(node, LSTM_W, 3) && has_matrices(node, LSTM_R, 3) &&
                   !qs_node_get_int(node, "layout", 0)
               ? NULL
               : _("An integer LSTM needs constant weights, and the sequence as its first axis.");
  if (!qs_node_is(node, "Attention"))
    return _("ONNX Runtime has no integer form of this operator.");
  if (!has_matrices(node, ATTENTION_WEIGHTS, 2) || !qs_node_input(node, ATTENTION_BIAS) ||
      qs_node_input(node, ATTENTION_SCORE_BIAS) || qs_node_input(node, ATTENTION_PAST_LENGTH) ||
      qs_node_attr(node, "qkv_hidden_sizes") || qs_node_get_int(node, "do_rotary", 0))
    return _("An integer Attention needs constant weights and a bias, and has no attention_bias, "
             "shared cache, qkv_hidden_sizes or rotary positions.");
  return NULL;
}

/* An LSTM has [direction][output][input], which its integer form wants transposed.
 * Returns: (transfer full): of QsTensor */
static GPtrArray *
round_matrices(QsValue *weights, gboolean limits_pairs, GError **error)
{
  g_autoptr(QsTensor) real = qs_load_real_weight(weights, error);

  if (!real)
    return NULL;

  const gint64 *dims = real->shape.dims;
  gboolean is_lstm = real->shape.rank == 3;
  gsize width = (gsize)dims[1], depth = (gsize)dims[is_lstm ? 2 : 0];
  QsShape shape = is_lstm ? QS_SHAPE(dims[0], dims[2], dims[1]) : real->shape;
  QsTensor *integers = qs_tensor_new(QS_DTYPE_S8, &shape, error);
  if (!integers)
    return NULL;

  shape = is_lstm ? QS_SHAPE(dims[0], dims[1]) : QS_SHAPE(dims[1]);
  QsTensor *scales = qs_tensor_new_from_data(QS_DTYPE_F32, &shape, NULL);
  const QsFilters columns = {width, 1, depth, 1, 1, 1, width},
                  rows = {width, 1, depth, 1, depth, 1, 1};
  for (gsize first = 0; first < real->count; first += width * depth)
    qs_round_weights(&(QsWeightRounding){is_lstm ? rows : columns, columns,
                                         (const float *)qs_tensor_data(real, NULL) + first, 1,
                                         .limits_pairs = limits_pairs},
                     (gint8 *)qs_tensor_edit(integers) + first,
                     (float *)qs_tensor_edit(scales) + first / depth, width, NULL);

  GPtrArray *parts = qs_tensor_list_new();
  g_ptr_array_add(parts, integers);
  g_ptr_array_add(parts, scales);
  g_ptr_array_add(parts, qs_tensor_new_from_data(QS_DTYPE_S8, &shape, NULL));
  return parts;
}

static gboolean
add_matrices(const QsQuantizer *quantizer, const QsNode *node, guint slot,
             QsValue *constants[N_PARTS], GError **error)
{
  static const char *const suffixes[N_PARTS] = {"_quantized", "_scale", "_zero_point"};
  QsValue *weights = qs_node_input(node, slot);
  gboolean limits_pairs = qs_target_saturates(&quantizer->config->parsed_target);
  g_autoptr(GString) recipe = g_string_new(limits_pairs ? "safe matrices" : "matrices");
  g_autoptr(GPtrArray) parts = qs_memo_find(quantizer->memo, qs_value_data(weights), recipe);

  if (!parts && (parts = round_matrices(weights, limits_pairs, error)))
    qs_memo_add(quantizer->memo, qs_value_data(weights), recipe, parts);
  for (guint i = 0; parts && i < N_PARTS; i++)
    constants[i] = qs_graph_add_constant(node->graph, weights->name, suffixes[i],
                                         qs_tensor_ref(parts->pdata[i]));
  return parts != NULL;
}

static gboolean
quantize_lstm(const QsQuantizer *quantizer, QsNode *node, GError **error)
{
  for (guint slot = LSTM_W; slot <= LSTM_R; slot++) {
    guint scale_slot = slot == LSTM_W ? LSTM_W_SCALE : LSTM_R_SCALE;
    QsValue *parts[N_PARTS];
    if (!add_matrices(quantizer, node, slot, parts, error))
      return FALSE;
    qs_replace_input(node, slot, parts[INTEGERS]);
    qs_node_set_input(node, scale_slot, parts[SCALES]);
    qs_node_set_input(node, scale_slot + 1, parts[ZERO_POINTS]);
  }
  qs_node_remove_attr(node, "layout");
  qs_node_remove_attr(node, "output_sequence");
  qs_node_set_microsoft_op(node, "DynamicQuantizeLSTM");
  return TRUE;
}

static gboolean
quantize_attention(const QsQuantizer *quantizer, QsNode *node, GError **error)
{
  QsValue *weights = qs_node_input(node, ATTENTION_WEIGHTS), *parts[N_PARTS];

  if (!add_matrices(quantizer, node, ATTENTION_WEIGHTS, parts, error))
    return FALSE;

  const QsNode *q = qs_quantize_at_run_time(node, qs_node_input(node, 0));
  QsValue *inputs[] = {
      qs_node_output(q, 0), parts[INTEGERS],    qs_node_input(node, ATTENTION_BIAS),
      qs_node_output(q, 1), parts[SCALES],      qs_node_input(node, ATTENTION_MASK),
      qs_node_output(q, 2), parts[ZERO_POINTS], qs_node_input(node, ATTENTION_PAST)};
  qs_node_set_inputs(node, inputs, G_N_ELEMENTS(inputs) - !qs_node_input(node, ATTENTION_PAST));
  qs_value_release(weights);
  qs_node_remove_attr(node, "rotary_embedding_dim");
  qs_node_set_microsoft_op(node, "QAttention");
  return TRUE;
}

gboolean
qs_quantize_fused_layer(const QsQuantizer *quantizer, QsNode *node, GError **error)
{
  if (!(qs_node_is(node, "LSTM") ? quantize_lstm : quantize_attention)(quantizer, node, error))
    return FALSE;
  qs_node_infer(node, NULL);
  return TRUE;
}
