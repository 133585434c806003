#include "core/analysis/common/imitation.h"

#include "core/graph/qdq.h"
#include "core/kernels/kernels.h"
#include "core/runtime/plan.h"
#include "core/targets/saturation.h"

/* Each element of a row has its own scale. */
static gboolean
has_scales_along_rows(const QsNode *node)
{
  QsQuantParams params;

  if (!qs_node_is_dq(node) || !qs_node_get_quant_params(node, &params) || params.axis < 0)
    return FALSE;

  const QsShape *shape = &qs_node_input(node, 0)->type.shape;
  return params.block_size == 0 && qs_shape_count_range(shape, params.axis + 1, shape->rank) == 1;
}

void
qs_imitate_runtime(const QsTargetChoice *target, QsGraph *fused)
{
  const QsTargetTiming *timing = target->target->timing;
  /* With VNNI the runtime's products are exact, and there is nothing to imitate. */
  const QsKernels *kernels = qs_kernels_get();
  gboolean pairs_products =
      target->target->saturates && kernels && !kernels->products.bytes.multiply;

  if (!timing)
    return;
  QS_FOR_EACH_NODE (node, fused) {
    if (timing->dequantizes_by_scale && has_scales_along_rows(node))
      qs_node_set_attr(node, qs_attr_new_int(QS_ATTR_BY_SCALE, 1));
    else if (timing->lacks_prefetch && (qs_node_is(node, "Conv") || qs_node_is(node, "FusedConv")))
      qs_node_set_attr(node, qs_attr_new_int(QS_ATTR_NO_PREFETCH, 1));
    else if (pairs_products && qs_node_pairs_products(node))
      qs_node_set_attr(node, qs_attr_new_int(QS_ATTR_SATURATES, 1));
  }
}

QsRunner *
qs_runner_dup_for_timing(const QsRunner *exact, const QsTargetChoice *target)
{
  QsGraph *graph = qs_graph_copy(exact->graph);

  qs_imitate_runtime(target, graph);
  return qs_runner_new_as_is(exact->model, graph, exact->n_threads);
}
