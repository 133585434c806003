/* FusedGemm with an activation that the kernels lack. */
#include "core/runtime/ops/families.h"
#include "core/runtime/ops/functions.h"
#include "core/runtime/ops/layers/part.h"

typedef struct {
  QsOp *product;
  QsUnary function;
} FusedGemm;

static void
run_fused_gemm(QsOp *op)
{
  const FusedGemm *gemm = op->state;
  const QsOperand *y = op->out[0];

  qs_part_run(gemm->product, op);
  qs_function_map(op->kernels, &gemm->function, y->data, y->data, y->count);
}

static gboolean
lacks_kernel(const QsNode *node)
{
  QsUnary function;

  return qs_function_find(qs_node_get_string(node, "activation", ""), &function) >= 0 &&
         function.kind >= QS_N_UNARY;
}

static gboolean
bind_fused_gemm(QsOp *op)
{
  const QsNode *node = op->node;
  FusedGemm *gemm = qs_op_start(op, "gemm", run_fused_gemm, sizeof *gemm);
  QsUnary *function = &gemm->function;

  qs_function_find(qs_node_get_string(node, "activation", ""), function);
  function->alpha = qs_node_get_float(node, "activation_alpha", function->alpha);
  function->beta = qs_node_get_float(
      node, (int)function->kind == QS_FUNCTION_SELU ? "activation_gamma" : "activation_beta",
      function->beta);

  gemm->product = qs_part_new_like(op, "FusedGemm");
  /* An attribute of another kind counts as absent. */
  qs_part_set_int(gemm->product, "activation", 0);
  return qs_op_bind_main_part(op, gemm->product);
}

const QsOperator qs_fused_gemm_operators[] = {
    {"FusedGemm", bind_fused_gemm, "f f f? f? > f", .applies = lacks_kernel},
    {NULL},
};
