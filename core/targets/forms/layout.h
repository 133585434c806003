/* Where an integer operator has its inputs. */
#pragma once

#include "core/passes/edit.h"

#define QS_NO_SLOT G_MAXUINT

typedef struct {
  const char *fused_op;
  const char *op;
  guint first_operand;
  guint n_operands;   /* 0 for as many as there are inputs for */
  guint bias;         /* or QS_NO_SLOT */
  guint output_scale; /* or QS_NO_SLOT; the zero point follows it */
  /* All data comes first, then all scales, then all zero points. */
  gboolean by_kind;
} QsOperandLayout;

typedef enum {
  QS_PART_DATA,
  QS_PART_SCALE,
  QS_PART_ZERO_POINT,
} QsPart;

/* Returns: (nullable): NULL unless @node is an integer operator with a QDQ form */
const QsOperandLayout *qs_find_layout(const QsNode *node);
guint qs_layout_count_operands(const QsOperandLayout *layout, const QsNode *node);
guint qs_layout_slot(const QsOperandLayout *layout, guint operand, QsPart part);

/* Zeros of type @dtype in the shape of @scale. Returns: (nullable): NULL if that is not known */
QsValue *qs_add_zero_point(QsGraph *graph, const QsValue *scale, QsDtype dtype);
