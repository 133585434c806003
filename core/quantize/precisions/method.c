#include "core/quantize/precisions/method.h"

const QsPrecisionMethod *
qs_precision_method(QsPrecision precision)
{
  static const QsPrecisionMethod keep;
  static const QsPrecisionMethod *const methods[] = {
      &keep,
#define QS_PRECISION(id, method, ...) &(method),
#include "core/graph/precision-rows.h"
#undef QS_PRECISION
  };

  return methods[precision];
}

QsPrecision
qs_node_apparent_precision(const QsNode *node)
{
  QsPrecision found = QS_PRECISION_KEEP;

  QS_FOR_EACH_PRECISION (precision)
    if (qs_precision_method(precision)->recognize(node))
      found = precision;
  return found;
}

gboolean
qs_quantizer_quantize(QsQuantizer *quantizer, GError **error)
{
  QS_FOR_EACH_NODE (node, quantizer->configured->graph) {
    const QsPrecisionMethod *method =
        qs_precision_method(qs_quantizer_decision(quantizer, node).wanted);

    if (method->apply &&
        !(qs_job_check(quantizer->job, error) && method->apply(quantizer, node, error)))
      return FALSE;
  }
  return TRUE;
}
