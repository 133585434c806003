/* Dynamic INT8 for the operators that hold matrix products: LSTM and ONNX Runtime's Attention. */
#pragma once

#include "core/quantize/quantizer.h"

/* As QsPrecisionMethod has them, for a node that qs_node_is_fused_layer(). */
const char *qs_find_fused_layer_obstacle(const QsNode *node);
gboolean qs_quantize_fused_layer(const QsQuantizer *quantizer, QsNode *node, GError **error);
