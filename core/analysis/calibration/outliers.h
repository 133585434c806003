#pragma once

#include <glib.h>

/* Sets @is_far for each of @count samples whose peak, the largest magnitude that it brings to one
 * tensor, lies far beyond those of all the others. A peak of 0 is a sample that brings nothing. */
void qs_mark_outliers(const float *peaks, guint count, gboolean *is_far);
