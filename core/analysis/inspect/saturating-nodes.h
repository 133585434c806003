/* The findings on products that AVX2 gets wrong. */
#pragma once

#include "core/analysis/inspect/inspect.h"

#define QS_SATURATION_CODE "avx2-saturation"

/* How many nodes of a target's graph can saturate. */
guint qs_count_saturating(const QsGraph *fused);

/* The exact or the lossy cure, if @finding is about saturation and offers it.
 * Returns: (nullable) (transfer none) */
const QsRepair *qs_saturation_find_cure(const QsFinding *finding, gboolean is_exact);

/* Adds the findings for @fused, the graph of a target that saturates. @data: (nullable) */
gboolean qs_find_saturation(const QsModel *model, const QsGraph *fused, const QsInspectData *data,
                            GPtrArray *findings, const QsJob *job, GError **error);
