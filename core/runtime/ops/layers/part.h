/* Parts: other operators that a binder runs within its own step, such as the matrix products of an
 * LSTM. The binder answers for their operands' types and layouts, as the planner does for its own.
 * Parts and views live as long as the plan. */
#pragma once

#include "core/runtime/op.h"

typedef struct {
  QsOperand *const *items; /* NULL for an omitted one */
  guint count;
} QsOperands;

#define QS_OPERANDS(...)                                                                           \
  ((QsOperands){(QsOperand *[]){__VA_ARGS__},                                                      \
                sizeof((QsOperand *[]){__VA_ARGS__}) / sizeof(QsOperand *)})

/* The plain row of the operator @name, without attributes. */
QsOp *qs_part_new(QsOp *op, const char *name, QsOperands inputs, QsOperands outputs);
/* The same with the attributes of @op, and with its operands, which the part takes over: @op keeps
 * only its first input and its outputs. */
QsOp *qs_part_new_like(QsOp *op, const char *name);

/* Before any other is set. */
void qs_part_inherit_attrs(QsOp *part, const QsOp *op);
/* @name: static */
void qs_part_set_int(QsOp *part, const char *name, gint64 value);
void qs_part_set_float(QsOp *part, const char *name, float value);
void qs_part_set_ints(QsOp *part, const char *name, const gint64 *values, gsize count);

/* Loads the constants that the part has not packed. */
gboolean qs_part_bind(QsOp *part);
/* A fault becomes that of @op. */
void qs_part_run(QsOp *part, QsOp *op);
/* Binds @part, and names @op after its kernel. */
gboolean qs_op_bind_main_part(QsOp *op, QsOp *part);
/* Binds @part, and makes it all that @op does. */
gboolean qs_op_delegate(QsOp *op, QsOp *part);

/* The memory of @operand, under another shape of as many elements.
 * Returns: (nullable) (transfer none): NULL after failing, or if @operand is */
QsOperand *qs_op_add_view(QsOp *op, QsOperand *operand, QsShape shape, gboolean channels_last);
/* The elements of the constant @operand from @first on, as many as @shape has; they are read when
 * they are needed. Returns: (nullable) (transfer none) */
QsOperand *qs_op_add_excerpt(QsOp *op, const QsOperand *operand, gsize first, QsShape shape);
