/* int8 plus 128 is uint8, and with 128 added to the zero point too, every value is as before. */
#pragma once

#include "core/graph/graph.h"

/* A constant that holds the int8 @tensor (transfer full) plus 128, as uint8. */
QsValue *qs_add_shifted(QsGraph *graph, const QsValue *named_after, const char *suffix,
                        QsTensor *tensor);
QsValue *qs_add_shifted_constant(QsGraph *graph, const QsValue *constant);

/* Whether the data is an int8 constant, and the zero point is one too or is omitted. */
gboolean qs_reads_int8_constants(const QsNode *node, guint data_slot, guint zero_point_slot);

/* Shifts the constant int8 zero point in @slot. An omitted one gets the shape of @scale, or is a
 * scalar where that is NULL. */
void qs_shift_zero_point(QsNode *node, guint slot, const QsValue *scale);

/* Whether @conversion is an int8 Q whose integers only DQs see, perhaps behind data movement; or
 * the DQ of an int8 constant. */
gboolean qs_can_shift(const QsNode *conversion);
/* Makes those integers uint8, for all that read them. */
void qs_shift(QsNode *conversion);
