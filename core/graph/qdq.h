/* Reading QuantizeLinear (Q) and DequantizeLinear (DQ) nodes. */
#pragma once

#include "core/graph/graph.h"

/* Each takes NULL. They are TRUE only for a node that has its data, scale and output. */
gboolean qs_node_is_q(const QsNode *node);
gboolean qs_node_is_dq(const QsNode *node);
/* Either. */
gboolean qs_node_is_qdq(const QsNode *node);

typedef struct {
  QsDtype dtype;        /* of the integers */
  QsTensor *scale;      /* loaded; owned by the graph */
  QsTensor *zero_point; /* likewise; NULL when omitted, which means 0 */
  int axis;             /* as an index; -1 for one scale in all */
  gint64 block_size;    /* 0 unless blocked */
} QsQuantParams;

/* Returns FALSE unless @node (nullable) is a Q or DQ whose parameters are constant and fit its
 * data. */
gboolean qs_node_get_quant_params(const QsNode *node, QsQuantParams *params);
/* FALSE for a Q that divides in a 16-bit type, or that overflows and does not saturate. */
gboolean qs_node_rounds_plainly(const QsNode *node);
/* qs_node_get_quant_params() for one float32 scale and an integer type. */
gboolean qs_node_get_encoding(const QsNode *node, QsEncoding *encoding);

/* The integer type of a Q's output or a DQ's input. */
QsDtype qs_node_quantized_dtype(const QsNode *node);

/* The DQ that makes @value (nullable). Returns: (nullable) */
QsNode *qs_value_dq(const QsValue *value);
/* Whether @node (nullable) is the idle Cast or Identity that PyTorch exports behind a Q. */
gboolean qs_node_passes_integers(const QsNode *node);
/* Follows those, and Q and DQ nodes, upstream, to the value that was first quantized. */
QsValue *qs_value_skip_qdq(QsValue *value);
/* Whether @value is an initializer or Constant, or one behind Q and DQ nodes. */
gboolean qs_value_is_weight(QsValue *value);

/* The data of a DQ's constant input, or of a Q of a constant, computed on first use.
 * Returns: (nullable) (transfer full) */
QsTensor *qs_value_dup_integers(const QsValue *value);
/* The float32 numbers of a weight: its data, through its Q and DQ nodes, computed on first use.
 * Returns: (nullable) (transfer full): NULL when it is not such a constant */
QsTensor *qs_value_dup_real_weight(QsValue *value);

/* What a Q or DQ makes of its constant input @data, computed on first use; a DQ gives float32.
 * Returns: (nullable) (transfer full): NULL for parameters or types that this does not handle */
QsTensor *qs_node_convert_constant(const QsNode *node, QsTensor *data);
