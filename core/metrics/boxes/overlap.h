/* How boxes overlap, and which of many are kept. */
#pragma once

#include "core/samples/boxes/box.h"

/* Intersection over union; if @other is a crowd, over the area of @box. */
double qs_box_overlap(const QsBox *box, const QsBox *other);

/* Sorts @boxes (of QsBox) by falling score, and leaves as many as COCO looks at. With @suppresses,
 * it first drops each that overlaps a better one of its class. */
void qs_boxes_keep_best(GArray *boxes, gboolean suppresses);
