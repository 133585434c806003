/* WhereDummyDq: a Where's scalar branch gets a DQ, so that the selector can take the node. */
#include "core/targets/ort/ort.h"

#include <math.h>

/* A DQ that gives @number, from the end of the type's range on that side of zero. */
static QsValue *
add_dq_of(const QsNode *where, QsDtype dtype, float number)
{
  QsGraph *graph = where->graph;
  const char *name = qs_node_output(where, 0)->name;
  gint64 zero_point = qs_dtype_min(dtype) < 0 ? 0 : qs_dtype_max(dtype) / 2;
  gint64 integer = number > 0 ? qs_dtype_max(dtype) : number < 0 ? qs_dtype_min(dtype) : zero_point;
  float scale = number == 0 ? 1 : number / (float)(integer - zero_point);
  QsValue *inputs[] = {
      qs_graph_add_scalar(graph, name, "_dummy", dtype, (double)integer),
      qs_graph_add_scalar(graph, name, "_dummy_scale", QS_DTYPE_F32, scale),
      qs_graph_add_scalar(graph, name, "_dummy_zero_point", dtype, (double)zero_point), NULL};
  QsValue *output = qs_graph_add_unique_value(graph, name, "_dummy_dq");

  qs_add_op(where, "DequantizeLinear", inputs, output);
  return output;
}

static gboolean
add_dummy_dq(QsPassContext *context, QsNode *where)
{
  const QsNode *q = qs_only_q(qs_node_output(where, 0));

  if (!qs_node_is(where, "Where") || !q)
    return FALSE;

  guint slot = qs_value_dq(qs_node_input(where, 1)) ? 2 : 1;
  const QsNode *dq = qs_value_dq(qs_node_input(where, 3 - slot));
  const QsValue *constant = qs_node_input(where, slot);
  QsDtype dtype = qs_node_quantized_dtype(q);
  if (!dq || !qs_node_input(dq, 2) || qs_node_quantized_dtype(dq) != dtype ||
      !qs_dtype_is_integer(dtype) || qs_dtype_bits(dtype) < 8 || qs_dtype_bits(dtype) > 16 ||
      constant->type.dtype != QS_DTYPE_F32 || constant->type.shape.rank != 0 ||
      isnan(qs_scalar_of(constant)))
    return FALSE;

  qs_replace_input(where, slot, add_dq_of(where, dtype, (float)qs_scalar_of(constant)));
  return TRUE;
}

const QsPass qs_ort_where_dummy_dq = {"WhereDummyDq", add_dummy_dq};
