#include "core/analysis/inspect/outcome.h"

#include "core/analysis/common/configured-model.h"
#include "core/analysis/inspect/half-checks.h"
#include "core/graph/ops.h"
#include "core/quantize/fused-layer.h"

QsLayerCounts
qs_count_layers(const QsGraph *source, const QsPrecision *precisions)
{
  QsLayerCounts layers = {0};

  QS_FOR_EACH_NODE (node, source) {
    QsPrecision precision = precisions[node->handle];
    layers.counts[precision == QS_PRECISION_KEEP ? QS_PRECISION_FP32 : precision] +=
        qs_node_is_layer(node) || qs_node_is_fused_layer(node);
  }
  return layers;
}

QsConfigOutcome *
qs_find_config_outcome(const QsModel *model, const QsConfig *config, GError **error)
{
  g_autoptr(QsConfigured) configured = qs_model_sketch_config(model, config, error);

  if (!configured)
    return NULL;
  qs_check_halves(model->graph, configured->graph, configured->findings);
  qs_findings_sort(configured->findings);

  QsConfigOutcome outcome = {qs_count_layers(model->graph, configured->precisions),
                             g_ptr_array_ref(configured->findings)};
  return g_memdup2(&outcome, sizeof outcome);
}

void
qs_config_outcome_free(QsConfigOutcome *outcome)
{
  g_ptr_array_unref(outcome->findings);
  g_free(outcome);
}
