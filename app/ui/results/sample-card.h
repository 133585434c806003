/* One sample as the model sees it, with the answers side by side. */
#pragma once

#include <gtk/gtk.h>

#include "core/analysis/review/review.h"

/* @sample: one of @review's. Returns: a floating widget */
GtkWidget *qs_sample_card_new(QsReview *review, const QsReviewedSample *sample);
