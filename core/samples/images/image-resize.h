/* Resizing as the usual training pipelines do it: a filter that widens as the image shrinks.
 * gdk-pixbuf's own filters give other pixels than a model was trained on. */
#pragma once

#include "core/samples/images/image-file.h"

typedef enum {
  QS_FILTER_BILINEAR,
  QS_FILTER_BICUBIC,
  QS_FILTER_NEAREST,
} QsFilter;

/* One side is resized to @resized pixels, of which @count are kept, from @first. */
typedef struct {
  gint64 resized;
  gint64 first;
  int count;
} QsImageSpan;

/* Computes only what is kept. Returns: (transfer full) */
QsImage *qs_image_resize(const QsImage *image, QsImageSpan rows, QsImageSpan columns,
                         QsFilter filter);
