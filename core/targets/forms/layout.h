/* Where an integer operator has its inputs. */
#pragma once

#include "core/passes/group.h"

/* Returns: (nullable): NULL unless @node is an integer operator with a QDQ form */
const QsIntegerForm *qs_find_layout(const QsNode *node);
guint qs_layout_count_operands(const QsIntegerForm *layout, const QsNode *node);

/* Zeros of type @dtype in the shape of @scale. Returns: (nullable): NULL if that is not known */
QsValue *qs_add_zero_point(QsGraph *graph, const QsValue *scale, QsDtype dtype);
