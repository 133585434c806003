/* A sample's picture, as large as it fits, with the boxes of an answer. */
#pragma once

#include <gtk/gtk.h>

#include "core/analysis/review/review.h"

/* Keeps @review, which owns the other two. @answer: (nullable). Returns: a floating widget */
GtkWidget *qs_sample_picture_new(QsReview *review, const QsImage *image, const QsAnswer *answer);
/* Such as a spectrogram. It is stretched to any shape. */
gboolean qs_picture_is_strip(const QsImage *image);
