/* Where a model loses its signal. */
#pragma once

#include "core/analysis/inspect/output-parts.h"
#include "core/config/config.h"
#include "core/engines/runner.h"
#include "core/graph/finding.h"

/* The error has a tenth of the signal's energy. */
#define QS_WEAK_SIGNAL_DB 10.0

/* Scores are mostly noise about nothing, so they are lost only when zeros would do about as well.
 */
#define QS_LOST_SCORES_DB 1.0

typedef struct {
  double sqnr_db;
  guint output;
  QsOutputPart part;
  const GPtrArray *feeds; /* of the sample on which it is worst */
} QsLoudestError;

/* @judge: runs the float model. @precisions: by source handle.
 * Returns: (transfer full): a finding, with the nodes at fault if they can be told */
QsFinding *qs_trace_lost_signal(QsRunner *runner, const QsPrecision *precisions, QsRunner *judge,
                                const QsLoudestError *loudest, const QsJob *job);
