/* Vectorised statistics on the values of a running plan.
 *
 * Views are float32, float16, or integers of up to 16 bits that @encoding turns into numbers. */
#pragma once

#include "core/runtime/plan.h"

typedef struct {
  double signal; /* the sum of the reference's squares */
  double noise;  /* the sum of the squared differences; infinite once the view has NaN or inf */
} QsErrorSums;

/* Writes the view's numbers to @real, in the layout that @channels_last names. */
void qs_view_read(const QsView *view, QsEncoding encoding, gboolean channels_last, float *real);

/* Overwrites the view with @real, which has the view's own layout, rounding as its type does. */
void qs_view_write(const QsView *view, QsEncoding encoding, const float *real);

/* Adds to @sums. @reference has the view's own layout. Elements whose reference is not finite or
 * beyond 1e30, as in an attention mask, are left out. */
void qs_view_compare(const QsView *view, QsEncoding encoding, const float *reference,
                     QsErrorSums *sums);

/* The smallest and largest number of a float view, without NaN; +inf and -inf if there is none. */
void qs_view_range(const QsView *view, float *min, float *max);
