/* Measures saturation on samples, by running a target's graph exactly and as AVX2 would. */
#pragma once

#include "core/analysis/inspect/inspect.h"

typedef struct {
  const QsNode *node; /* of the target's graph */
  guint64 n_outputs;  /* without samples on which it gives only NaN or infinities */
  guint64 n_wrong;    /* given the exact run's inputs */
  double largest_error;
  gboolean is_in_steps; /* that error is of an integer */
} QsSaturationCount;

/* What all saturation together does to the model. */
typedef struct {
  double sqnr_db;   /* of its worst output, against the exact one; as in profile.h */
  char *uncompared; /* (nullable): a sentence on the first output and sample that are left out */
} QsSaturationEffect;

/* @counts: of QsSaturationCount, with their nodes set; it fills in the rest.
 * @effect: (out caller-allocates): zeroed; the caller frees its sentence, also after a failure */
gboolean qs_check_saturation(const QsModel *model, const QsGraph *fused, const QsInspectData *data,
                             GArray *counts, QsSaturationEffect *effect, const QsJob *job,
                             GError **error);
