/* Measures saturation on samples, by running a target's graph exactly and as AVX2 would. */
#pragma once

#include "core/analysis/inspect.h"

typedef struct {
  const QsNode *node; /* of the target's graph */
  guint64 n_outputs;
  guint64 n_wrong;      /* given the exact run's inputs */
  double largest_error; /* in steps if the output is an integer */
} QsSaturationCount;

/* @counts: of QsSaturationCount, with their nodes set; it fills in the rest.
 * @output_sqnr_db: (out): of the model's worst output with all saturation, against the exact one */
gboolean qs_check_saturation(const QsModel *model, const QsGraph *fused, const QsInspectData *data,
                             GArray *counts, double *output_sqnr_db, const QsJob *job,
                             GError **error);
