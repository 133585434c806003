/* FP32: any node that computes on floats, unless another precision recognizes it. */
#include "core/quantize/precisions/method.h"

const QsPrecisionMethod qs_fp32_method = {.recognize = qs_node_takes_precision};
