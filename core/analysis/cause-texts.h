/* What each cause is called, and how it is explained. docs/findings.md lists the codes. */
#pragma once

#include "core/graph/finding.h"

typedef enum {
  QS_CAUSE_SHARED_INT8,
  QS_CAUSE_INT8_CONSTANT,
  QS_CAUSE_INT8_AT_BORDER,
  QS_CAUSE_INT8_ZERO_POINT,
  QS_CAUSE_MIXED_SIGNEDNESS,
  QS_CAUSE_WIDTH,
  QS_CAUSE_FLOAT_INPUT,
  QS_CAUSE_FLOAT_OUTPUT,
  QS_CAUSE_SHARED_OUTPUT,
  QS_CAUSE_CLAMP,
  QS_CAUSE_BIAS,
  QS_CAUSE_PARAMS,
  QS_CAUSE_PARAMS_DIFFER,
  QS_CAUSE_HALF_SCALES,
  QS_CAUSE_ATTRIBUTES,
  QS_CAUSE_NO_KERNEL,
  QS_CAUSE_WRONG_BIAS,
  QS_CAUSE_WRONG_PARAMS,
  QS_CAUSE_QUANTIZED_AT_LOAD,
} QsCause;

typedef struct {
  const char *tensor;   /* the name of the value at the root */
  QsDtype dtype;        /* its type */
  guint n_consumers;    /* in the target's graph */
  const char *op;       /* of the first node that it affects */
  const char *fused_op; /* (nullable) */
} QsCauseFacts;

/* Returns: (transfer full): a finding with its texts, and no nodes yet */
QsFinding *qs_cause_explain(QsCause cause, const QsCauseFacts *facts);
