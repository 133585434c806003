/* Reads an operator's signature, which op.h describes. */
#pragma once

#include "core/runtime/op.h"

/* One entry of a signature. */
typedef struct {
  char kind; /* 0 past the end */
  gboolean same_type, optional, is_image;
  gboolean is_operand;    /* the run reads it */
  gboolean needs_content; /* the binder reads it */
  gboolean is_open;       /* the run gives it its shape */
} QsSlot;

QsSlot qs_operator_input(const QsOperator *row, guint index);
QsSlot qs_operator_output(const QsOperator *row, guint index);

/* Whether the node has the inputs and outputs that @row asks for, in its types. */
gboolean qs_op_check_signature(const QsOp *op, const QsOperator *row);
