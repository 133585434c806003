#pragma once

#include "core/analysis/common/runner.h"
#include "core/analysis/profile/profile.h"

typedef struct {
  QsProfile *profile;
  QsSamples *samples;
  const QsPrecision *precisions; /* by source handle */
  /* Runs that would be the same share a runner, and so may the reference and the unfused run. */
  QsRunner *runners[QS_N_RUNS];
  QsRunner *reference;
  QsRunner *repaired; /* (nullable) */
  QsRunner *earlier;  /* (nullable) */
} QsProfiling;

/* What @profile timed as the target's run. Returns: (transfer full) */
QsRunner *qs_profile_rebuild_target(const QsProfile *profile, const QsJob *job, GError **error);

/* accuracy.c: the SQNR of each run and each node. */
gboolean qs_profile_accuracy(const QsProfiling *profiling, const QsJob *job, GError **error);
/* latency.c: the time of each run, step and node, on the first sample. */
gboolean qs_profile_latency(const QsProfiling *profiling, const QsJob *job, GError **error);
