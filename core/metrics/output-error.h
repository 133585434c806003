/* The error of one output, from which every SQNR of a whole model comes. */
#pragma once

#include "core/runtime/view.h"

/* Stands for any error that is larger still. */
#define QS_LOWEST_SQNR (-100.0)

/* In dB: +INFINITY where there is no error, and -INFINITY where the result held NaN or overflowed.
 */
double qs_sqnr(const QsErrorSums *sums);

/* Whether it is not NaN, infinite or a mask. */
gboolean qs_is_comparable(double number);
/* Whether a reference's @elements are none, or have such a one. */
gboolean qs_can_compare(QsDtype dtype, const void *elements, gsize count);

/* An element of @tensor, whose @data that is. A search compares thousands of outputs, nearly all of
 * them float32. */
static inline double
qs_get_number(const QsTensor *tensor, const void *data, gsize index)
{
  return tensor->dtype == QS_DTYPE_F32 ? ((const float *)data)[index]
                                       : qs_element_get(tensor->dtype, data, index);
}

typedef struct {
  QsErrorSums sums;
  gboolean compared; /* on any sample */
} QsOutputError;

/* The one measure of an output's error, on real numbers. Where the data sets the size, as with a
 * detector's boxes, another size counts as no result; where none was expected, all is error.
 * Returns: as qs_can_compare() */
gboolean qs_add_output_error(QsOutputError *total, const QsTensor *actual,
                             const QsTensor *expected);

/* Of the worst of @outputs. It is NAN in place of exact if one of them was never compared. */
double qs_worst_sqnr(const QsOutputError *outputs, guint count);
