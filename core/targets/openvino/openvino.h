/* The QDQ stripping of ONNX Runtime's OpenVINO provider. docs/dev/openvino-rules.md states the
 * rules. */
#pragma once

#include "core/passes/group.h"

/* The row that decides on a Q or DQ, in the order of the tables in docs/dev/openvino-rules.md. */
typedef enum {
  QS_ROW_DQ_DUPLICATE,
  QS_ROW_DQ_CONSTANT,
  QS_ROW_DQ_16_BIT,
  QS_ROW_DQ_CONVERSION,
  QS_ROW_DQ_LAYER,
  QS_ROW_DQ_ADD,
  QS_ROW_DQ_MUL_DIV,
  QS_ROW_DQ_OTHER,

  QS_ROW_Q_OUTPUT,
  QS_ROW_Q_16_BIT,
  QS_ROW_Q_LAYER,
  QS_ROW_Q_ADD,
  QS_ROW_Q_OTHER,

  QS_ROW_LONE_Q_CONVERSION,
  QS_ROW_LONE_DQ_CONVERSION,
  QS_ROW_LONE_DQ_DUPLICATE,
  QS_ROW_LONE_DQ_HAS_INTEGERS,
  QS_ROW_LONE_DQ_LAYER,
  QS_ROW_LONE_DQ_ADD,
  QS_ROW_LONE_DQ_OTHER,
} QsStripRow;

typedef struct {
  QsStripRow row;
  gboolean keep;
  QsNode *original; /* (nullable): the DQ that a duplicate gives way to */
} QsStripVerdict;

/* What the rules say of each Q and DQ of a graph in which each DQ has one consumer.
 * Returns: (transfer full): by node handle */
QsStripVerdict *qs_openvino_judge(const QsGraph *graph);

/* For each Q and DQ, the operator of the unit that it is in, or NULL.
 * Returns: (transfer container): by node handle */
const QsNode **qs_openvino_find_units(const QsGraph *graph);

/* Whether the Q @q seems to do the work of a Relu that the quantizer has removed. */
gboolean qs_q_stands_for_clamp(const QsNode *q);
/* Whether something behind @node cuts off its negative results before they can matter. */
gboolean qs_negatives_are_cut_off(const QsNode *node);

extern const QsPass qs_openvino_strip_qdq;
