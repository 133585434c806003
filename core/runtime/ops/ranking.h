/* Orders elements of any type, by integer keys. */
#pragma once

#include "core/runtime/op.h"

typedef struct {
  guint64 key;
  gsize index;
} QsRanked;

/* Keys order as their numbers do; NaN has the highest. */
guint64 qs_rank_key(double number);

/* Moves the @k items with the highest keys to the front, in falling order; among equal keys, the
 * lower index comes first. */
void qs_rank_best(QsRanked *items, gsize count, gsize k);
