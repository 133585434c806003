#include "core/passes/common/common.h"

#include "core/passes/edit.h"

/* Returns: how many parameters @node has as a fused activation; -1 if it cannot be one */
static int
get_activation_params(const QsNode *node, float params[2])
{
  if (qs_node_is(node, "Relu") || qs_node_is(node, "Sigmoid") || qs_node_is(node, "Tanh") ||
      qs_node_is(node, "HardSwish"))
    return 0;
  if (qs_node_is(node, "LeakyRelu")) {
    params[0] = qs_node_get_float(node, "alpha", 0.01f);
    return 1;
  }
  if (qs_node_is(node, "HardSigmoid")) {
    params[0] = qs_node_get_float(node, "alpha", 0.2f);
    params[1] = qs_node_get_float(node, "beta", 0.5f);
    return 2;
  }
  return qs_node_get_clamp(node, &params[0], &params[1]) ? 2 : -1;
}

static gboolean
fuse_activation(QsPassContext *context, QsNode *node)
{
  gboolean is_gemm = qs_node_is(node, "Gemm");
  QsNode *activation = qs_value_only_consumer(qs_node_output(node, 0));
  float params[2];

  if (!is_gemm && !qs_node_is(node, "Conv") &&
      (!qs_node_is(node, "FusedConv") || qs_node_attr(node, "activation")))
    return FALSE;

  int n_params = get_activation_params(activation, params);
  if (n_params < 0 || qs_node_output(node, 0)->type.dtype != QS_DTYPE_F32 ||
      (is_gemm && (qs_node_is(activation, "Clip") || qs_node_is(activation, "HardSwish"))))
    return FALSE;

  qs_node_set_op(node, QS_DOMAIN_MICROSOFT, is_gemm ? "FusedGemm" : "FusedConv");
  qs_node_set_attr(node, qs_attr_new_string("activation", activation->op, -1));
  if (!is_gemm && n_params > 0)
    qs_node_set_attr(node, qs_attr_new_floats("activation_params", params, (gsize)n_params));
  for (int i = 0; is_gemm && i < n_params; i++)
    qs_node_set_attr(node,
                     qs_attr_new_float(i == 0 ? "activation_alpha" : "activation_beta", params[i]));
  qs_absorb(node, activation);
  return TRUE;
}

const QsPass qs_pass_fuse_activation = {"fuse-activation", fuse_activation};
