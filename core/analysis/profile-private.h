#pragma once

#include "core/analysis/profile.h"
#include "core/analysis/runner.h"

/* A part of a job, with progress from 0 to 1 of its own. */
typedef struct {
  QsJob job;
  const QsJob *whole;
  double start;
  double end;
} QsSubJob;

/* Returns: (transfer none): the job in @part */
const QsJob *qs_sub_job_init(QsSubJob *part, const QsJob *whole, double start, double end);

typedef struct {
  QsProfile *profile;
  QsSamples *samples;
  const QsPrecision *precisions; /* by source handle */
  /* Runs that would be the same share a runner, and so may the reference and the unfused run. */
  QsRunner *runners[QS_N_RUNS];
  QsRunner *reference;
  QsRunner *repaired; /* (nullable) */
} QsProfiling;

/* accuracy.c: the SQNR of each run and each node. */
gboolean qs_profile_accuracy(const QsProfiling *profiling, const QsJob *job, GError **error);
/* latency.c: the time of each run, step and node, on the first sample. */
gboolean qs_profile_latency(const QsProfiling *profiling, const QsJob *job, GError **error);
