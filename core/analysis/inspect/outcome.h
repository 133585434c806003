/* What became of the precisions that a config asks for, whatever the target makes of them. */
#pragma once

#include "core/config/config.h"

/* Convolutions and matrix products, by precision. */
typedef struct {
  guint counts[QS_N_PRECISIONS]; /* none for KEEP: such a layer counts as FP32 */
} QsLayerCounts;

/* @precisions: by handle */
QsLayerCounts qs_count_layers(const QsGraph *source, const QsPrecision *precisions);

typedef struct {
  QsLayerCounts layers;
  /* Of QsFinding, the gravest first: precisions that were not given, and constants that FP16 loses.
   */
  GPtrArray *findings;
} QsConfigOutcome;

/* Rounds no weights, and runs no target. Returns: (transfer full) */
QsConfigOutcome *qs_find_config_outcome(const QsModel *model, const QsConfig *config,
                                        GError **error);
void qs_config_outcome_free(QsConfigOutcome *outcome);
