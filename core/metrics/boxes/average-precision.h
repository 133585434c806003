/* COCO's mean average precision: over the classes that have objects, ten least overlaps from 0.5 to
 * 0.95, and 101 recalls. */
#pragma once

#include "core/samples/boxes/box.h"

/* What one photo adds to it. */
typedef struct QsMatches QsMatches;

/* Both are of QsBox. @found: the best first. Returns: (transfer full) */
QsMatches *qs_matches_new(const GArray *found, const GArray *truth);
void qs_matches_free(QsMatches *matches);
guint qs_matches_count_objects(const QsMatches *matches);

/* The detections of many photos in their order, from which the mAP of any mix of them is quick. */
typedef struct QsRanking QsRanking;

/* Returns: (transfer full) */
QsRanking *qs_ranking_new(const QsMatches *const *photos, guint count);
void qs_ranking_free(QsRanking *ranking);
/* @weights: how often each photo counts. Returns: from 0 to 1; NAN without any object */
double qs_ranking_mean_precision(QsRanking *ranking, const guint *weights);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsMatches, qs_matches_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsRanking, qs_ranking_free)
